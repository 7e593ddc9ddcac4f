"""Longitudinal models: outcomes that are not in are imputed from early visits and auxiliary endpoints."""
