"""A stock Moses run's model in the form that Moses2 decodes fastest."""

import re
from pathlib import Path
from typing import NamedTuple

from benchmarks.measuring import Run, run
from hybridmt.corpora.lines import read_lines

_SEPARATOR = " ||| "


class Moses2(NamedTuple):
    moses: Path
    ini: Path

    def decode(self, tokens: str, pop_limit: int, threads: int) -> tuple[Run, float]:
        """The run, and its seconds after loading, by Moses2's own clock."""
        options = ["-cube-pruning-pop-limit", pop_limit, "-threads", threads]
        done = run(self.moses / "bin/moses2", "-f", self.ini, *options, text=tokens)
        loaded, finished = re.findall(r"(?:Loaded : \[|Decoding took )([\d.e+-]+)", done.log)
        return done, float(finished) - float(loaded)


def _with_reordering(stock: Path, joined: Path) -> None:
    """Each phrase pair with its reordering scores as a property, as Moses' addLexROtoPT would write it."""
    (phrases,), (reordering,) = (stock.glob(f"filtered/{name}-table*") for name in ("phrase", "reordering"))
    # Both tables are sorted alike, and only the second has pairs that the other lacks.
    orientations = (line.rsplit(_SEPARATOR, 1) for line in read_lines(reordering))
    with joined.open("w", encoding="utf-8") as file:
        for line in read_lines(phrases):
            fields = line.split(_SEPARATOR)[:5]
            pair = _SEPARATOR.join(fields[:2])
            scores = next(scores for key, scores in orientations if key == pair)
            print(*fields, "", f"{{{{LexRO {scores}}}}}", sep=_SEPARATOR, file=file)


def binarise(moses: Path, stock: Path, folder: Path) -> Moses2:
    """The tables as filtered for the test set, in one probing table. The LM is binary already."""
    ini, table, joined = folder / "moses2.ini", folder / "probing", folder / "joined"
    if not ini.exists():
        _with_reordering(stock, joined)
        options = ["--num-scores", 4, "--num-lex-scores", 6, "--log-prob"]
        run(moses / "bin/CreateProbingPT", *options, "--input-pt", joined, "--output-dir", table)
        joined.unlink()
        text = (stock / "filtered/moses.ini").read_text(encoding="utf-8")
        text = re.sub(r"PhraseDictionaryMemory(.*)path=\S+", lambda m: f"ProbingPT{m[1]}path={table}", text)
        text = re.sub(r"(LexicalReordering .*)path=\S+", r"\1property-index=0", text)
        ini.write_text(text, encoding="utf-8")
    return Moses2(moses, ini)
