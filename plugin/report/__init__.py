"""Figures, map styles and the self-contained HTML page."""
