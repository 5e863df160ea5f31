"""Makes a machine ready for a repository: setup, resume and toolchains."""
