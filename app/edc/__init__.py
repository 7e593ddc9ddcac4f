"""Data files, read into the records that the engine and the service take."""
