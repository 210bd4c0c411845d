"""Reading, naming and cleaning corpora."""
