"""Print the tables of docs/benchmarks.md."""

import compileall
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import click

from benchmarks.build import measure_builds, measure_start, measure_unseen_pairs
from benchmarks.combining import measure_combining
from benchmarks.decoding import measure_decoding
from benchmarks.directions import measure_directions
from benchmarks.evaluation import measure_evaluation
from benchmarks.filtering import measure_filtering
from benchmarks.headline import draw_chart, headline_table, merge_races
from benchmarks.measuring import Setup, Table, hybridmt, markdown
from benchmarks.memories import measure_leakage, measure_memories
from benchmarks.moses_engine import measure_moses_engine
from benchmarks.neural import measure_nmt_training, measure_nmt_translation
from benchmarks.neural_lm import measure_neural_decoding, measure_neural_gains, measure_neural_training
from benchmarks.phrases import measure_phrases
from benchmarks.pretrained import measure_pretrained
from benchmarks.scale import measure_scale
from benchmarks.selected_builds import measure_selected_builds
from benchmarks.selection import measure_selection
from benchmarks.service import measure_service
from benchmarks.stages import measure_alignment, measure_lm

_SECTIONS: dict[str, Callable[[Setup], Table]] = {
    "builds": measure_builds,
    "unseen-pairs": measure_unseen_pairs,
    "scale": measure_scale,
    "start": measure_start,
    "align": measure_alignment,
    "lm": measure_lm,
    "phrases": measure_phrases,
    "decoding": partial(measure_decoding, "multi30k"),
    "decoding-news": partial(measure_decoding, "news"),
    "directions": measure_directions,
    "moses-engine": measure_moses_engine,
    "neural-lm-gains": measure_neural_gains,
    "neural-lm-training": measure_neural_training,
    "neural-lm-decoding": measure_neural_decoding,
    "nmt-training": measure_nmt_training,
    "nmt-translation": measure_nmt_translation,
    "pretrained": measure_pretrained,
    "combine": measure_combining,
    "selection": measure_selection,
    "selected-builds": measure_selected_builds,
    "filter": measure_filtering,
    "leakage": measure_leakage,
    "memories": measure_memories,
    "service": measure_service,
    "evaluation": lambda setup: [["Figure", "Value"], *measure_evaluation(setup.data).items()],
}
_EXISTING = click.Path(exists=True, resolve_path=True, path_type=Path)


@click.command()
@click.argument("sections", nargs=-1, type=click.Choice(list(_SECTIONS)))
@click.option("--data", required=True, type=_EXISTING, help="The folder of corpora; see docs/benchmarks.md.")
@click.option("--moses-baseline", type=_EXISTING, help="A script that runs Moses' whole pipeline.")
@click.option(
    "--moses-run", multiple=True, type=_EXISTING, help="A finished run of it, named after its corpus."
)
@click.option("--moses", envvar="MOSES", hidden=True, type=_EXISTING)
@click.option("--record", type=click.Path(path_type=Path), help="A file that keeps the ratios between runs.")
@click.option("--chart", type=click.Path(path_type=Path), help="Draw the ratios in this picture.")
def main(
    sections: tuple[str, ...],
    data: Path,
    moses_baseline: Path | None,
    moses: Path | None,
    moses_run: tuple[Path, ...],
    record: Path | None,
    chart: Path | None,
) -> None:
    """Time each section, or all, beside the peers in $MOSES and on PATH. Run it on a quiet machine."""
    compileall.compile_dir(Path(__file__).parents[1] / "hybridmt", quiet=1)  # as pip does
    with tempfile.TemporaryDirectory() as scratch:
        setup = Setup(data, Path(scratch), moses, moses_baseline, moses_runs=moses_run)
        hybridmt("smt", "build", "--pair", "de-en", "--out", Path(scratch, "warm-up"))  # compiles the kernels
        for name in sections or _SECTIONS:
            click.echo(f"## {name}\n\n{markdown(_SECTIONS[name](setup))}\n")
            races = merge_races(record, setup.races) if record else setup.races
    if races:
        click.echo(f"## Beside the peers\n\n{markdown(headline_table(races))}")
    if races and chart:
        draw_chart(races, chart)


if __name__ == "__main__":
    main()
