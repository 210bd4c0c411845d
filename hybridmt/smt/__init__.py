"""The native phrase-based engine."""
