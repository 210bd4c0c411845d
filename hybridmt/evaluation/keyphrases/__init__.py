"""Key phrases (Biçici 2019): choosing them from a reference, and finding them in translations."""
