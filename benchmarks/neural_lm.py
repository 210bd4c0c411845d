"""Neural language models on Multi30k: training beside nplm, decoding beside Moses, and their gains."""

import re
import subprocess
import time
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.measuring import Setup, Table, run
from hybridmt import load
from hybridmt.corpora.lines import read_lines
from hybridmt.lm.neural.examples import FIRST_WORD, HISTORY, Examples, Shortlist, target_examples, with_source
from hybridmt.lm.neural.settings import NeuralSettings
from hybridmt.moses.corpus_files import escaped_words, write_lines
from hybridmt.moses.filtering import filter_tables, with_filtered_tables
from hybridmt.moses.ini_writer import ini_text
from hybridmt.moses.local import locate_programs
from hybridmt.moses.markup import Markup
from hybridmt.moses.model import BILINGUAL_NPLM, Feature, MosesModel, ngram_feature, standard_features
from hybridmt.moses.nplm import PROGRAM, target_feature
from hybridmt.recipes.align import align_step
from hybridmt.recipes.prepare import PreparedData, prepare_data
from hybridmt.recipes.smt_build import BuildReport, build_smt
from hybridmt.recipes.smt_export import export_smt
from hybridmt.recipes.smt_settings import BuildSettings
from hybridmt.runtime.parallel import thread_count
from hybridmt.runtime.steps import StepCache
from hybridmt.text.languages import Pair
from hybridmt.text.ragged import Ragged
from hybridmt.text.vocabulary import MARKERS, Vocabulary

_USUAL_NPLM = NeuralSettings(
    words=8000, embedding_size=150, hidden_size=750, noise_words=100, batch_size=1000, epochs=1, dropout=0
)
_BOTH = ("target", "bilingual")
_ROWS = {
    "n-gram": {},
    "target": {"ngram_lm": False, "neural_lm": ["target"]},
    "bilingual": {"ngram_lm": False, "neural_lm": ["bilingual"]},
    "n-gram + target": {"neural_lm": ["target"]},
    "n-gram + target + bilingual": {"neural_lm": _BOTH},
}
_TIMED_SENTENCES, _BRIEF_EXAMPLES = 100, 20_000


def _build(setup: Setup, **settings: Any) -> BuildReport:
    """With the user's step cache, so that each network is trained once. The rest is the paper's model."""
    search = {"distortion_limit": 10 if "bilingual" in settings.get("neural_lm", ()) else 6}
    settings = {"preset": "paper", "neural_lm_epochs": None, "search": search, **settings}
    parts = {part: setup.data / "multi30k" / part for part in ("train", "dev", "test")}
    return build_smt("de-en", **parts, out=setup.scratch / "neural", settings=BuildSettings(**settings))


def _prepare(setup: Setup) -> PreparedData:
    parts = {part: [str(setup.data / "multi30k" / part)] for part in ("train", "dev", "test")}
    return prepare_data(StepCache(), Pair.parse("de-en"), **parts)


def measure_neural_gains(setup: Setup) -> Table:
    table: Table = [["Language models", "Hyphens split: dev", "test", "Hyphens kept: dev", "test"]]
    for name, settings in _ROWS.items():
        reports = [_build(setup, split_hyphens=split, **settings) for split in (True, False)]
        table.append([name, *(each.scores["bleu"].value for report in reports for each in report.results)])
    return table


def _spellings(shortlist: Shortlist, vocabulary: Vocabulary) -> list[str]:
    words, ids = escaped_words(vocabulary), np.argsort(shortlist.rows)
    return [*MARKERS, "<null>", *(words[at] for at in ids[shortlist.rows[ids] >= FIRST_WORD])]


def _nplm(
    moses: Path, folder: Path, parts: list[Examples], words: list[list[str]], shape: NeuralSettings
) -> tuple[float, float]:
    """Train for an epoch. Returns its seconds, without input, output or validation, and the perplexity."""
    folder.mkdir(exist_ok=True)
    files = {name: folder / name for name in ("train", "validation", "input_words", "output_words")}
    texts = [(" ".join(map(str, row)) for row in np.column_stack(part).tolist()) for part in parts]
    for path, lines in zip(files.values(), [*texts, *words], strict=True):
        write_lines(path, lines)
    options = {f"{name}_file": path for name, path in files.items()} | {
        "input_embedding_dimension": shape.embedding_size,
        "output_embedding_dimension": shape.hidden_size,
        "num_hidden": 0,
        "num_noise_samples": shape.noise_words,
        "minibatch_size": shape.batch_size,
        "num_epochs": 1,
        "num_threads": thread_count(),
        "model_prefix": folder / "model",
    }
    command = [locate_programs(moses)[PROGRAM], *(str(p) for k, v in options.items() for p in (f"--{k}", v))]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        log = [(time.perf_counter(), line) for line in process.stderr]
    start, end = (next(at for at, line in log if line.startswith(s)) for s in ("Epoch 1", "Training NCE"))
    (folder / "model.1").replace(folder / "model")
    return end - start, float(re.findall(r"perplexity:\s*(\S+)", "".join(line for _, line in log))[-1])


def measure_neural_training(setup: Setup) -> Table:
    """One epoch of a 5-gram model, in nplm's usual shape. Both get the same examples."""
    from hybridmt.lm.neural.training import train_network
    from hybridmt.nmt.devices import choose_device, has_fast_bfloat16

    data = _prepare(setup)
    dev = Ragged.from_rows(map(data.target_vocabulary.encode, data.tuning_set()[1]))
    shortlists = [Shortlist.of(text, _USUAL_NPLM.words) for text in (data.target, Ragged.from_rows([]))]
    parts = [target_examples(text, shortlists[0]) for text in (data.target, dev)]
    count, bfloat16 = len(parts[0].words), has_fast_bfloat16(choose_device("cpu", thread_count()))
    train_network(Examples(*(each[:2000] for each in parts[0])), *shortlists, _USUAL_NPLM, bfloat16)
    start = time.perf_counter()  # torch has now loaded what it loads at its first step
    network = train_network(parts[0], *shortlists, _USUAL_NPLM, bfloat16)
    table: Table = [
        ["Program", "Examples a second", "Dev perplexity"],
        ["hybridmt", count / (time.perf_counter() - start), network.evaluate(parts[1])[0]],
    ]
    if setup.moses:
        words = _spellings(shortlists[0], data.target_vocabulary)
        seconds, perplexity = _nplm(setup.moses, setup.scratch / "nplm", parts, [words, words], _USUAL_NPLM)
        table.append(["nplm", count / seconds, perplexity])
    return table


def _brief_nplm_features(setup: Setup, moses: Path, shapes: dict[str, NeuralSettings]) -> list[Feature]:
    """Models of our shapes, trained only enough for timing."""
    data, radius = _prepare(setup), shapes["bilingual_lm"].source_radius
    vocabularies = data.source_vocabulary, data.target_vocabulary
    shortlists = [Shortlist.of(side, shapes["target_lm"].words) for side in (data.source, data.target)]
    source_words, target_words = map(_spellings, shortlists, vocabularies)
    links = align_step(StepCache(), data.source, data.target, *vocabularies, thread_count())
    target = target_examples(data.target, shortlists[1])
    joint = with_source(target, data.source, data.target, links, shortlists[0], radius).contexts.astype(int)
    bilingual = Examples(
        np.hstack([joint[:, HISTORY:] + len(target_words), joint[:, :HISTORY]]), target.words
    )
    for name, examples, more in ("target_lm", target, []), ("bilingual_lm", bilingual, source_words):
        parts = [Examples(*(each[:size] for each in examples)) for size in (_BRIEF_EXAMPLES, 100)]
        _nplm(moses, setup.scratch / name, parts, [target_words + more, target_words], shapes[name])
    folder = setup.scratch / "bilingual_lm"
    write_lines(folder / "source_words", source_words)
    files = {"path": "model", "source_vocab": "source_words", "target_vocab": "output_words"}
    arguments = {"order": str(HISTORY + 1), "source_window": str(radius)}
    return [
        target_feature("target_lm", setup.scratch / "target_lm"),
        Feature(BILINGUAL_NPLM, "bilingual_lm", arguments, {key: folder / f for key, f in files.items()}),
    ]


def measure_neural_decoding(setup: Setup) -> Table:
    """The same tables, weights and limits on one thread, without loading or MBR."""
    system = load(_build(setup, neural_lm=_BOTH).folder, threads=1)
    lines = list(read_lines(setup.data / "multi30k/test.de"))[:_TIMED_SENTENCES]
    sources = [line.segments[0] for line in system.wrapper.prepare(lines)]
    words = sum(len(source.tokens) for source in sources)
    system.search(sources[:1], 1)
    start = time.perf_counter()
    system.search(sources, 1)
    table: Table = [["Decoder", "Source words a second"], ["hybridmt", words / (time.perf_counter() - start)]]
    if not setup.moses:
        return table
    manifest, search = system.manifest, system.settings
    shapes = {
        name: NeuralSettings(**manifest.components[name].settings) for name in ("target_lm", "bilingual_lm")
    }
    folder = export_smt(_build(setup).folder, setup.scratch / "exported").parent
    tables = standard_features(folder / "phrase-table.gz", folder / "reordering-table.gz")
    neural = _brief_nplm_features(setup, setup.moses, shapes)
    model = MosesModel([*tables, ngram_feature("lm", folder / "lm.arpa", 6), *neural])
    texts = [Markup().line(source).text for source in sources]
    filter_tables(model, map(str.split, texts), folder)
    weights = {feature.name: manifest.weights[feature.name] for feature in model.features}
    ini = setup.scratch / "neural.ini"
    ini.write_text(
        ini_text(with_filtered_tables(model, folder), weights, search, lambda _, p: str(p)), "utf-8"
    )
    loading, whole = (
        run(setup.moses / "bin/moses", "-f", ini, "-v", 0, text="\n".join([*texts[:size], ""])).seconds
        for size in (1, len(texts))
    )
    return [*table, ["Moses with nplm", words / (whole - loading)]]
