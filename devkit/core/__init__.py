"""Foundations for every other package. The runner and the fast path import from here, so this file imports nothing."""
