"""Measures, compares and draws images."""
