"""Estimators: arrays in, arrays out, with numpy and scipy only."""
