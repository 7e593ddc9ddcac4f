"""The REST API: parse, call one action, present."""
