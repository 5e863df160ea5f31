"""Forwards a page's console calls, uncaught errors and failed requests to the log."""
