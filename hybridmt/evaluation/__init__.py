"""Metrics, key phrases, significance and the report. Nothing here loads a system."""
