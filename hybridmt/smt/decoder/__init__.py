"""Cube-pruning search and n-best lists."""
