"""Keeps secrets out of logs, output and proofs. The runner imports this package: standard library only."""
