"""Virtual trials, played by the same engine as live ones."""
