"""The command line: each command parses its arguments, calls one action and presents the result."""
