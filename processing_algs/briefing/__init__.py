"""The briefing: a print layout and its PDF. It needs QGIS, so it has no other front end."""
