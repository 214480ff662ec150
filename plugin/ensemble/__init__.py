"""Members on a grid: finding, aligning and reducing them, and the streaming engine."""
