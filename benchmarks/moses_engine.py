"""The Moses engine in a container, beside the same programs run by Moses' own scripts."""

import json
import re

from benchmarks.build import STAGES, TEST_SET, WHOLE_BUILD, output_bleu, run_moses_baseline
from benchmarks.measuring import Setup, Table, corpus_options, hybridmt

_ITERATIONS = 10
_OUR_STEPS = {  # by the native engine's step that does the same
    "prepare": ["prepare"],
    "align": ["mkcls", "mgiza", "symal"],
    "phrases": ["extract"],
    "lm": ["kenlm"],
    "tune": ["filter-tables", "tune"],
}


def measure_moses_engine(setup: Setup) -> Table:
    """Needs a container engine, and the image that `hybridmt moses image` makes."""
    corpus, system, output = setup.data / "multi30k", setup.scratch / "in-container", setup.scratch / "in.hyp"
    parts = corpus_options(corpus)
    options = ["--engine", "moses", "--preset", "paper", "--tune-iterations", _ITERATIONS, "--out", system]
    image = {"HYBRIDMT_MOSES": ""}
    build = hybridmt("smt", "build", "--pair", "de-en", *parts, *options, **image)
    steps = json.loads((system / "system.json").read_text(encoding="utf-8"))["stage_seconds"]
    ours = {
        label: sum(steps[name] for name in _OUR_STEPS[native[0]]) for label, (native, _) in STAGES.items()
    }
    ours[TEST_SET] = hybridmt("translate", system, "-i", corpus / "test.de", "-o", output, **image).seconds
    ours[WHOLE_BUILD] = build.seconds
    our_iterations = re.findall(r"(\d+) iterations", build.output)[0]
    columns = [["hybridmt", *ours.values(), our_iterations, output_bleu(output, corpus)]]
    if setup.moses_baseline:
        theirs, _, bleu = run_moses_baseline(setup.moses_baseline, corpus, setup.scratch)
        iterations = len(list((setup.scratch / "multi30k-moses" / "tuned").glob("run*.best100.out.gz")))
        columns.append(["Moses' scripts", *(theirs[label] for label in ours), iterations, bleu])
    return list(zip(["Seconds", *ours, "Tuning iterations", "Test BLEU"], *columns, strict=True))
