"""Metrics and significance tests, all computed from a table of predictions."""
