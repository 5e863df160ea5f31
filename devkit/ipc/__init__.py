"""The protocol of the daemon's control socket, its client, and the definitions of its operations."""
