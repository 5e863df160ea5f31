"""Browser sessions that persist between calls, and the commands that run in them."""
