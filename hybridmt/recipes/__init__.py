"""Whole jobs, made of cached steps."""
