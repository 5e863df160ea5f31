"""What devkit knows about each framework and tool: one descriptor each, listed in `registry`."""
