"""The Krakatau example. README.md in this folder gives its sources."""
