"""Volcano lists and eruption catalogues, and the rates fitted to them."""
