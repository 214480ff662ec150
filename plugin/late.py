"""Modules imported by name, when they are first needed."""

from types import ModuleType


def module(name: str) -> ModuleType:
    """Not importlib: QGIS watches `__import__` to know what to unload before an upgrade."""
    return __import__(name, fromlist=["__name__"])
