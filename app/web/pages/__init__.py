"""Each module has `routes`, and is found by itself."""
