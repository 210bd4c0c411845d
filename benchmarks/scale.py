"""A corpus ten times news, built within a memory budget."""

import json
import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import psutil
import regex

from benchmarks.measuring import Setup, Table, hybridmt
from hybridmt.core.manifest import SEEN
from hybridmt.corpora.lines import read_lines
from hybridmt.runtime.polling import polling

COPIES = 10
MEMORY = "6G"
_COMMON_WORDS = 2000  # these are the same in every copy
_WORD = regex.compile(r"\p{L}+")


def write_copies(original: Path, out: Path) -> None:
    """The text `COPIES` times. From the second on, each copy gives its rarer words an ending of its own."""
    text = "".join(f"{line}\n" for line in read_lines(original))
    common = {word for word, _ in Counter(_WORD.findall(text)).most_common(_COMMON_WORDS)}
    marked = _WORD.sub(lambda word: word[0] if word[0] in common else word[0] + "\0", text)
    with out.open("w", encoding="utf-8") as file:
        for copy in range(COPIES):
            file.write(marked.replace("\0", f"q{chr(ord('a') + copy)}" if copy else ""))


@contextmanager
def watching_children() -> Iterator[list[float]]:
    """Collects the megabytes that all child processes hold together, five times a second."""
    samples = [0.0]

    def look() -> None:
        with suppress(psutil.Error):
            children = psutil.Process().children(recursive=True)
            samples.append(sum(child.memory_info().rss for child in children) / 1e6)

    with polling(look, 0.2):
        yield samples


def _build(train: Path, news: Path, system: Path, *options: str) -> tuple[dict[str, float], dict[str, float]]:
    parts = ["--train", train, "--dev", news / "dev", "--test", news / "test"]
    with watching_children() as megabytes:
        build = hybridmt("smt", "build", "--pair", "de-en", *parts, "--out", system, *options)
    manifest = json.loads((system / "system.json").read_text(encoding="utf-8"))
    stages = manifest["stage_seconds"]
    training = sum(seconds for name, seconds in stages.items() if not name.startswith("tune"))
    sizes = {
        "Pairs read": manifest["data"][0]["lines"],
        "Pairs kept": len(np.load(system / SEEN)),
        "Peak memory of all processes, MB": max(*megabytes, build.peak_megabytes),
        "System folder, MB": sum(path.stat().st_size for path in system.rglob("*")) / 1e6,
    }
    shutil.rmtree(system)
    return sizes, stages | {"all but tuning": training, "whole build": build.seconds}


def measure_scale(setup: Setup) -> Table:
    news, copies = setup.data / "news", setup.scratch / "copies"
    for language in ("de", "en"):
        write_copies(next(news.glob(f"train.{language}*")), copies.with_suffix(f".{language}"))
    sizes, seconds = _build(news / "train", news, setup.scratch / "once")
    more_sizes, more_seconds = _build(copies, news, setup.scratch / "ten-times", "--memory", MEMORY)
    rows = [(name, sizes[name], more_sizes[name]) for name in sizes]
    rows += [(f"Seconds: {name}", seconds[name], more_seconds[name]) for name in seconds]
    header = ["", "news", f"{COPIES} times news, `--memory {MEMORY}`", "Ratio"]
    return [header, *([name, once, more, f"{more / once:.1f}"] for name, once, more in rows)]
