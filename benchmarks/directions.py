"""Phrase-based systems with default settings, into and out of English."""

import json

from benchmarks.measuring import Setup, Table, corpus_options, hybridmt

_OTHERS = ("cs", "de", "fi", "kk", "lt", "ru")
_PAIRS = [*(f"{a}-{b}" for other in _OTHERS for a, b in ((other, "en"), ("en", other))), "ar-en", "zh-en"]


def measure_directions(setup: Setup) -> Table:
    table: Table = [["Pair", "Training pairs", "BLEU", "chrF"]]
    for pair in _PAIRS:
        (other,) = set(pair.split("-")) - {"en"}
        data = setup.data / ("multi30k" if other == "de" else f"pairs/{other}-en")
        parts = corpus_options(data)
        system = setup.scratch / pair
        hybridmt("smt", "build", "--pair", pair, *parts, "--out", system)
        (scores,) = json.loads(hybridmt("evaluate", system, "--test", data / "test", "--json").output)
        train = json.loads((system / "system.json").read_text(encoding="utf-8"))["data"][0]
        table.append([pair, f"{train['lines']:,}", f"{scores['bleu']:.1f}", f"{scores['chrf']:.1f}"])
    return table
