"""The parts that designs are built from. Pure: no database, clock, network or global random state."""
