"""Everything that lives long: observed, judged, started and stopped in one way."""
