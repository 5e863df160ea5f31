"""Making a repo ready for agents, and a machine ready for the repo."""
