"""The command line: parse, call one function of `devkit.api`, print."""
