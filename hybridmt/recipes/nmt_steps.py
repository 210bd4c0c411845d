"""Training one neural system, as a cached step that resumes. Every neural recipe is made of these."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from hybridmt.core.manifest import Manifest
from hybridmt.evaluation.metrics import corpus_scores
from hybridmt.nmt import settings as defaults
from hybridmt.nmt.batches import Examples
from hybridmt.nmt.checkpoints import Record
from hybridmt.nmt.curves import draw_learning_curves
from hybridmt.nmt.devices import choose_device
from hybridmt.nmt.models.base import Network
from hybridmt.nmt.models.storage import load_network, new_network
from hybridmt.nmt.search import beam_search
from hybridmt.nmt.subwords import UNKNOWN, Subwords
from hybridmt.nmt.teachers import Teacher
from hybridmt.nmt.trainer import Task, Trainer
from hybridmt.recipes.nmt_data import Part
from hybridmt.recipes.nmt_encoding import Encoded, encode_parts, masked_pairs
from hybridmt.recipes.nmt_folder import is_quantized, record_lineage, write_model
from hybridmt.recipes.nmt_settings import TrainSettings
from hybridmt.recipes.nmt_systems import open_neural, system_digest
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.files import replacing_folder
from hybridmt.runtime.progress import log
from hybridmt.runtime.steps import StepCache
from hybridmt.systems.nmt import NETWORK, BeamSettings, NmtSystem
from hybridmt.text.languages import Pair
from hybridmt.text.masked_pairs import teaches_tags

CURVES, _RECORD = "learning-curves.png", "training.json"
_SYSTEM, _CHECKPOINT = "system", "checkpoint.safetensors"
_VALIDATION_PAIRS, _IMPORTED_VALIDATION_PAIRS = 2000, 300  # at most; the second is for a large model on a CPU
_BEAM_CHECK_PAIRS, _MOST_BEAM_LOSS = 350, 2.0  # a smaller loss of BLEU could be chance


class Teaching(Protocol):
    """How a student learns from a teacher."""

    @property
    def teacher(self) -> NmtSystem: ...

    def inputs(self) -> dict[str, Any]:
        """The settings that belong in the student's cache key."""
        ...

    def prepare(self, cache: StepCache, encoded: Encoded, dev: Examples) -> Teacher | None: ...


def training_record(system: NmtSystem) -> Record:
    return Record.model_validate_json((system.folder / _RECORD).read_text(encoding="utf-8"))


@dataclass(frozen=True)
class Workshop:
    """Trains systems for one pair, on one dev set and with one set of settings."""

    cache: StepCache
    pair: Pair
    dev: Part
    settings: TrainSettings
    threads: int

    def reversed(self) -> "Workshop":
        return replace(self, pair=Pair(self.pair.target, self.pair.source), dev=self.dev.reversed())

    def with_settings(self, **changes: Any) -> "Workshop":
        return replace(self, settings=self.settings.model_copy(update=changes))

    def open(self, folder: Path) -> NmtSystem:
        return open_neural(folder, [self.pair], self.threads, self.settings.device)

    def train(
        self,
        label: str,
        parts: Sequence[Part],
        *,
        like: NmtSystem | None = None,
        start: NmtSystem | None = None,
        teaching: Teaching | None = None,
        ancestor: NmtSystem | None = None,
    ) -> NmtSystem:
        """A system in the cache. It has the vocabulary and, by default, the shape of `like`.

        With `start`, it begins with that system's weights. With `teaching`, it is like the teacher.
        An `ancestor` is a system that it owes some of its data to.
        """
        like = start or (teaching.teacher if teaching else like)
        ancestor = start or (teaching.teacher if teaching else ancestor)
        inputs = {
            "pair": self.pair,
            "data": [part.digest() for part in (self.dev, *parts)],
            "settings": self.settings.model_dump(exclude={"device"}),
            "device": choose_device(self.settings.device, self.threads).type,
            "like": like and system_digest(like),
            "ancestor": ancestor and system_digest(ancestor),
            "fine-tunes": start is not None,
            "teaching": teaching and teaching.inputs(),
        }

        def work(folder: Path) -> None:
            log.info("Training %s on %s pairs.", label, f"{sum(len(part.source) for part in parts):,}")
            self._train(folder, parts, like, start, teaching, ancestor)
            for path in folder.glob(f"*{_CHECKPOINT}"):
                path.unlink()

        return self.open(self.cache.run("nmt", 4, inputs, work, resumable=True).folder / _SYSTEM)

    def _train(
        self,
        folder: Path,
        parts: Sequence[Part],
        like: NmtSystem | None,
        start: NmtSystem | None,
        teaching: Teaching | None,
        ancestor: NmtSystem | None,
    ) -> None:
        settings, is_paper = self.settings, self.settings.preset == "paper"
        device = choose_device(settings.device, self.threads)
        subwords = like.subwords if like else self._learn_subwords(parts)
        most_pieces = defaults.PAPER_MAX_PIECES if is_paper else defaults.MAX_PIECES
        reads_tags = teaches_tags([line for part in parts for line in part.source])
        encoded = _spellable(encode_parts(parts, subwords, most_pieces, self.threads, reads_tags))
        tokens, is_fast = len(encoded.examples.target.values), device.type != "cpu"
        shape = settings.shape(tokens, is_fast, like.shape if like else None)
        epoch_tokens = int(encoded.examples.target.lengths() @ encoded.repeats)
        regime = settings.regime(tokens, epoch_tokens, shape, is_fast, is_fine_tuning=start is not None)
        if start:
            network = load_network(start.folder / NETWORK, shape, len(subwords), device)
        else:
            network = new_network(shape, len(subwords), settings.seed).to(device)
        size = sum(parameter.numel() for parameter in network.parameters())
        log.info("The %s has %.1f million weights, and runs on %s.", shape.architecture, size / 1e6, device)

        most_pairs = _IMPORTED_VALIDATION_PAIRS if shape.imported and not is_fast else _VALIDATION_PAIRS
        dev = self.dev.take(np.arange(0, len(self.dev.source), len(self.dev.source) // most_pairs + 1))
        dev_source, dev_target = zip(*masked_pairs(dev, reads_tags), strict=True)
        sides = subwords.encode(dev_source), subwords.encode_targets(dev_target)
        dev_examples = Examples.from_pieces(*([row[: defaults.MAX_PIECES] for row in side] for side in sides))
        references = list(map(subwords.decode, sides[1]))  # with stand-ins as the model spells them

        def dev_bleu(network: Network) -> float:
            lists = beam_search(network, dev_examples.source, 1)
            return self._bleu([subwords.decode(found[0].pieces) for found in lists], references)

        teacher = teaching.prepare(self.cache, encoded, dev_examples) if teaching else None
        task = Task(encoded.examples, encoded.repeats, dev_bleu, len(dev_examples.target.values), teacher)
        record = Trainer(network, task, regime, folder / _CHECKPOINT).run()

        usual_pieces = int(np.quantile(encoded.examples.source.lengths(), 0.999))
        manifest = Manifest(
            kind="pretrained" if shape.imported else "nmt",
            source=self.pair.source,
            target=self.pair.target,
            text={
                "usual_pieces": min(
                    max(usual_pieces, start.manifest.text["usual_pieces"] if start else 0),
                    defaults.MAX_PIECES,
                ),
                "reads_tags": reads_tags,
            },
            data=[record for part in (*parts, self.dev) for record in part.records],
            stage_seconds={"train": round(record.seconds, 1)},
        )
        with replacing_folder(folder / _SYSTEM) as system:
            quantize = is_quantized(start) if start and shape.imported else True
            write_model(system, manifest, subwords, network, dev_examples, quantize)
            manifest.search = (
                start.manifest.search if start and shape.imported else self._search(system, manifest)
            )
            draw_learning_curves(system / CURVES, record)
            (system / _RECORD).write_text(record.model_dump_json(indent=1), encoding="utf-8")
            seen = chain.from_iterable(part.source for part in parts)
            record_lineage(system, manifest, seen, self.dev.source, ancestor)
            manifest.write(system)

    def _bleu(self, outputs: list[str], references: list[str]) -> float:
        return corpus_scores(outputs, [references], self.pair.target, ["bleu"])["bleu"].value

    def _search(self, folder: Path, manifest: Manifest) -> dict[str, Any]:
        """The beam that suits the system in `folder`, tried as its users will translate."""
        system = NmtSystem(folder, manifest, self.threads, self.settings.device)
        every = len(self.dev.source) // _BEAM_CHECK_PAIRS + 1

        def dev_bleu(beam: int) -> float:
            system.settings = BeamSettings(beam=beam)
            return self._bleu(system.translate(self.dev.source[::every]), self.dev.target[::every])

        return choose_beam(dev_bleu).model_dump()

    def _learn_subwords(self, parts: Sequence[Part]) -> Subwords:
        trusted = [part for part in parts if not (part.is_noisy or part.is_back_translated)] or parts
        lines = list(chain.from_iterable(part.source + part.target for part in trusted))
        if self.settings.preset == "paper":
            size = defaults.paper_vocabulary_size(self.pair)
        else:
            size = defaults.default_vocabulary_size(lines)
        return Subwords.learn(lines, self.settings.vocabulary_size or size)


def choose_beam(dev_bleu: Callable[[int], float]) -> BeamSettings:
    """Untranslated pairs make a copy of the source likelier than any one translation, and a beam finds it."""
    usual = BeamSettings()
    wide, greedy = dev_bleu(usual.beam), dev_bleu(1)
    if wide > greedy - _MOST_BEAM_LOSS:
        return usual
    log.warning(
        "Beam search scores %.1f BLEU on dev and greedy search %.1f, so this system searches greedily. "
        "If the data has untranslated pairs, remove them with `hybridmt filter`.",
        wide,
        greedy,
    )
    return BeamSettings(beam=1)


def _spellable(encoded: Encoded) -> Encoded:
    """Without the pairs whose targets an imported model has no pieces for: it never writes UNKNOWN."""
    target = encoded.examples.target
    rows = np.flatnonzero(~np.logical_or.reduceat(target.values == UNKNOWN, target.offsets[:-1]))
    if not len(rows):
        raise UserError(
            "The model's pieces cannot spell any of the targets. Check --train, or take another model."
        )
    if len(rows) == target.row_count:
        return encoded
    log.info(
        "Left out %d pairs with targets that the model's pieces cannot spell.", target.row_count - len(rows)
    )
    return Encoded(encoded.examples.take(rows), encoded.repeats[rows], encoded.is_noisy[rows])
