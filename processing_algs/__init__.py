"""The Processing provider: thin adapters between QGIS and the jobs."""
