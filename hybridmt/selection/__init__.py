"""Choosing the data that a text needs: FDA, parfda, coverage and the BLEU bounds that follow from it."""
