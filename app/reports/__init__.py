"""Figures for pages and reports alike, and the reports themselves."""
