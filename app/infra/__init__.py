"""Settings, the database, keys, the broker client and logs. Nothing here knows what a trial is."""
