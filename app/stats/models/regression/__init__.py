"""The model `kind: regression`: from a design's terms and a cut's participants to the regression engine, and back."""
