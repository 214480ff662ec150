"""Where the package lives, and the version that metadata.txt gives it."""

from pathlib import Path

ROOT = Path(__file__).parent.parent
RESOURCES = ROOT / "resources"
VERSION = (ROOT / "metadata.txt").read_text("utf-8").partition("\nversion=")[2].split()[0]
