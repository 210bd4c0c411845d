"""The protocols and stored formats that all engines share."""
