import os
import subprocess
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hybridmt.align.links import parse_links, unpack_link
from hybridmt.align.symmetrise import grow_diag_final_and


def link_set(proposals):
    return set(zip(*np.nonzero(proposals), strict=True))


def textbook(by_source, by_target):
    """The heuristic on sets of links."""
    height, width = by_source.shape
    by_source, by_target = link_set(by_source), link_set(by_target)
    links = by_source & by_target
    points = [(i, j) for j, i in product(range(width), range(height))]

    def unlinked(point):
        return [all(link[side] != point[side] for link in links) for side in (0, 1)]

    size = -1
    while size != len(links):
        size = len(links)
        for i, j in (point for point in points if point in links):
            sides = [(i, j - 1), (i - 1, j), (i, j + 1), (i + 1, j)]
            for point in [*sides, (i - 1, j - 1), (i + 1, j - 1), (i - 1, j + 1), (i + 1, j + 1)]:
                if point in by_source | by_target and any(unlinked(point)):
                    links.add(point)
    for proposed in (by_target, by_source):
        for point in points:
            if point in proposed and all(unlinked(point)):
                links.add(point)
    return sorted(links)


def symmetrise(pairs):
    heights, widths = np.array([by_source.shape for by_source, _ in pairs]).T.copy()
    cells = [np.concatenate([matrix.ravel() for matrix in side]) for side in zip(*pairs, strict=True)]
    return grow_diag_final_and(heights, widths, *cells)


@given(st.integers(0, 9999), st.floats(0, 0.6))
def test_matches_the_textbook(seed, density):
    random = np.random.default_rng(seed)
    pairs = [random.random((2, *random.integers(1, 9, 2))) < density for _ in range(5)]
    found = [[unpack_link(link) for link in row] for row in symmetrise(pairs).rows()]
    assert found == [textbook(*pair) for pair in pairs]


@pytest.mark.skipif("MOSES" not in os.environ, reason="set MOSES to a Moses folder to compare with its symal")
def test_matches_symal():
    random = np.random.default_rng(1)
    pairs, lines = [], []
    for height, width in random.integers(1, 10, (500, 2)):
        # As in GIZA's output: the position that each token comes from, counted from 1, or 0 for none.
        of_source, of_target = random.integers(0, width + 1, height), random.integers(0, height + 1, width)
        pairs.append(
            (of_source[:, None] == np.arange(width) + 1, np.arange(height)[:, None] + 1 == of_target)
        )
        lines.append("1")
        lines += [
            f"{len(row)} {'w ' * len(row)} # {' '.join(map(str, row))}" for row in (of_target, of_source)
        ]
    symal = Path(os.environ["MOSES"], "bin", "symal")
    command = [symal, "-alignment=grow", "-diagonal=yes", "-final=yes", "-both=yes"]
    output = subprocess.run(
        command, input="\n".join(lines) + "\n", capture_output=True, text=True, check=True
    )
    expected = parse_links(line.rpartition("{##}")[2] for line in output.stdout.splitlines())
    assert list(symmetrise(pairs).rows()) == list(expected.rows())
