"""Signs a browser in to any app: a login mode creates the session, and devkit puts it into the browser."""
