"""A loopback reverse proxy that adds the console script and `/__dev` to any app."""
