"""Runs a file of steps and writes what a reviewer needs to believe it."""
