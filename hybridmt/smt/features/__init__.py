"""The decoder's features."""
