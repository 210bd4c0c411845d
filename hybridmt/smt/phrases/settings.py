"""What a phrase table holds."""

from typing import NamedTuple


class TableSettings(NamedTuple):
    """The defaults give the table that Moses makes."""

    max_length: int = 7
    smoothed: bool = False  # Kneser-Ney phrase probabilities (Foster, Kuhn and Johnson 2006)
