"""Systems: folders that turn raw text into raw text."""
