"""Which source words are translated, and the distortion feature that scores the order they are taken in.

Coverage is two integers: `gap`, the first word not yet translated, and `window`, whose bit `i` is set where
word `gap + i` is. The distortion limit keeps the window short.
"""

from hybridmt.runtime.kernels import inlined

MAX_DISTORTION_LIMIT = 30  # the window is an int32


@inlined
def overlaps(gap: int, window: int, start: int, end: int) -> bool:
    ahead = window >> (start - gap)
    return ahead != 0 and (end - start > MAX_DISTORTION_LIMIT or ahead & ((1 << (end - start)) - 1) != 0)


@inlined
def is_open(gap: int, window: int, position: int) -> bool:
    return position >= gap and not overlaps(gap, window, position, position + 1)


@inlined
def cover(gap: int, window: int, start: int, end: int) -> tuple[int, int]:
    """The coverage once `start:end` is translated too."""
    if start > gap:
        return gap, window | ((1 << (end - start)) - 1) << (start - gap)
    window = window >> (end - gap) if window else 0
    while window & 1:
        end, window = end + 1, window >> 1
    return end, window


@inlined
def distortion(previous_end: int, start: int) -> int:
    return -abs(start - previous_end)
