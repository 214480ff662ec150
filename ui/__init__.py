"""What the desktop shows: the plugin class, its menu and the hazard-curve dock."""
