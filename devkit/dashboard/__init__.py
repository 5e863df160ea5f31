"""The paths under /__dev that the proxy delegates: the page, sign-in, preflight, the log and artifacts."""
