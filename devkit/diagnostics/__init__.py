"""Preflight and doctor: lists of checks, each with the fix for its failure."""
