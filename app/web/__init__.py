"""Pages, rendered on the server, on the same actions and permissions as the API."""
