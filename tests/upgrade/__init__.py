from pathlib import Path

WRITTEN = Path(__file__).with_name("written")  # A folder for each version.
KEY = "the key of a store that holds no real trial"
ANN = {"initials": "AB", "born": "1970-01-31"}
