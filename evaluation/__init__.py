"""Metrics, the scorer, statistics, and graph diagnostics with their plots."""
