"""Icons, graphical models, demo data and the built-in eruption fit."""
