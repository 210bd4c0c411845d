"""Training one neural system, as a cached step that resumes. Every neural recipe is made of these."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from hybridmt.core.arrays import load_array, save_array
from hybridmt.core.manifest import SEEN, TUNED_ON, Component, Manifest, read_manifest
from hybridmt.corpora.fingerprints import fingerprints
from hybridmt.evaluation.metrics import corpus_scores
from hybridmt.nmt import settings as defaults
from hybridmt.nmt.batches import Examples
from hybridmt.nmt.checkpoints import Record
from hybridmt.nmt.curves import draw_learning_curves
from hybridmt.nmt.devices import choose_device
from hybridmt.nmt.export import agrees_with, export
from hybridmt.nmt.models.base import Network
from hybridmt.nmt.models.storage import new_network, save_network
from hybridmt.nmt.models.transformer import Transformer
from hybridmt.nmt.search import beam_search
from hybridmt.nmt.subwords import Subwords
from hybridmt.nmt.teachers import Teacher
from hybridmt.nmt.trainer import Task, Trainer
from hybridmt.recipes.nmt_data import Part
from hybridmt.recipes.nmt_encoding import Encoded, encode_parts
from hybridmt.recipes.nmt_settings import TrainSettings
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.files import digest_file, replacing_folder
from hybridmt.runtime.progress import log
from hybridmt.runtime.steps import StepCache, digest_json
from hybridmt.systems.nmt import EXPORT, NETWORK, SUBWORDS, BeamSettings, NmtSystem
from hybridmt.text.languages import Pair

CURVES, _RECORD = "learning-curves.png", "training.json"
_SYSTEM, _CHECKPOINT = "system", "checkpoint.safetensors"
_VALIDATION_PAIRS, _EXPORT_CHECK_PAIRS = 1000, 32


class Teaching(Protocol):
    """How a student learns from a teacher."""

    @property
    def teacher(self) -> NmtSystem: ...

    def inputs(self) -> dict[str, Any]:
        """The settings that belong in the student's cache key."""
        ...

    def prepare(self, cache: StepCache, encoded: Encoded, dev: Examples) -> Teacher | None: ...


def system_digest(system: NmtSystem) -> str:
    paths = sorted(path for name in (SUBWORDS, NETWORK) for path in (system.folder / name).iterdir())
    return digest_json([system.manifest.search, *map(digest_file, paths)])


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
        manifest = read_manifest(folder)
        if manifest.kind != "nmt" or (manifest.source, manifest.target) != self.pair:
            kind = f"{manifest.source}-{manifest.target} {manifest.kind}"
            raise UserError(f"{folder} is a {kind} system. Give a neural one for {self.pair}.")
        return NmtSystem(folder, manifest, self.threads, self.settings.device)

    def train(
        self,
        label: str,
        parts: Sequence[Part],
        *,
        like: NmtSystem | None = None,
        start: NmtSystem | None = None,
        teaching: Teaching | None = None,
    ) -> NmtSystem:
        """A system in the cache. It has the vocabulary and, by default, the shape of `like`.

        With `start`, it begins with that system's weights. With `teaching`, it is like the teacher.
        """
        like = start or (teaching.teacher if teaching else like)
        inputs = {
            "pair": self.pair,
            "data": [part.digest() for part in (self.dev, *parts)],
            "settings": self.settings.model_dump(exclude={"device"}),
            "device": choose_device(self.settings.device, self.threads).type,
            "like": like and system_digest(like),
            "fine-tunes": start is not None,
            "teaching": teaching and teaching.inputs(),
        }

        def work(folder: Path) -> None:
            log.info("Training %s on %s pairs.", label, f"{sum(len(part.source) for part in parts):,}")
            self._train(folder, parts, like, start, teaching)
            for path in folder.glob(f"*{_CHECKPOINT}"):
                path.unlink()

        return self.open(self.cache.run("nmt", 1, inputs, work, resumable=True).folder / _SYSTEM)

    def _train(
        self,
        folder: Path,
        parts: Sequence[Part],
        like: NmtSystem | None,
        start: NmtSystem | None,
        teaching: Teaching | None,
    ) -> None:
        settings, is_paper = self.settings, self.settings.preset == "paper"
        device = choose_device(settings.device, self.threads)
        subwords = like.subwords if like else self._learn_subwords(parts)
        most_pieces = defaults.PAPER_MAX_PIECES if is_paper else defaults.MAX_PIECES
        encoded = encode_parts(parts, subwords, most_pieces, self.threads)
        tokens, is_fast = len(encoded.examples.target.values), device.type != "cpu"
        shape = settings.shape(tokens, is_fast, like.shape if like else None)
        epoch_tokens = int(encoded.examples.target.lengths() @ encoded.repeats)
        regime = settings.regime(tokens, epoch_tokens, shape, is_fast, is_fine_tuning=start is not None)
        network = new_network(shape, len(subwords), settings.seed).to(device)
        if start:
            network.load_state_dict(start.network.state_dict())
        size = sum(parameter.numel() for parameter in network.parameters())
        log.info("The %s has %.1f million weights, and runs on %s.", shape.architecture, size / 1e6, device)

        dev = self.dev.take(
            np.arange(0, len(self.dev.source), len(self.dev.source) // (2 * _VALIDATION_PAIRS) + 1)
        )
        sides = (subwords.encode(side) for side in (dev.source, dev.target))
        dev_examples = Examples.from_pieces(*([row[: defaults.MAX_PIECES] for row in side] for side in sides))

        def dev_bleu(network: Network) -> float:
            outputs = [
                subwords.decode(found[0].pieces) for found in beam_search(network, dev_examples.source, 1)
            ]
            return corpus_scores(outputs, [dev.target], self.pair.target, ["bleu"])["bleu"].value

        teacher = teaching.prepare(self.cache, encoded, dev_examples) if teaching else None
        task = Task(encoded.examples, encoded.repeats, dev_bleu, len(dev_examples.target.values), teacher)
        record = Trainer(network, task, regime, folder / _CHECKPOINT).run()

        ancestor = start or (teaching.teacher if teaching else None)
        usual_pieces = int(np.quantile(encoded.examples.source.lengths(), 0.999))
        manifest = Manifest(
            kind="nmt",
            source=self.pair.source,
            target=self.pair.target,
            text={
                "usual_pieces": min(
                    max(usual_pieces, start.manifest.text["usual_pieces"] if start else 0),
                    defaults.MAX_PIECES,
                )
            },
            components={
                SUBWORDS: Component(kind="sentencepiece"),
                NETWORK: Component(kind="safetensors", settings=shape.model_dump()),
            },
            search=BeamSettings().model_dump(),
            data=[record for part in (*parts, self.dev) for record in part.records],
            stage_seconds={"train": round(record.seconds, 1)},
        )
        with replacing_folder(folder / _SYSTEM) as system:
            subwords.save(system / SUBWORDS)
            save_network(system / NETWORK, network)
            if _export(system / EXPORT, network, subwords, dev_examples):
                manifest.components[EXPORT] = Component(kind="ctranslate2", settings={"quantization": "int8"})
            draw_learning_curves(system / CURVES, record)
            (system / _RECORD).write_text(record.model_dump_json(indent=1), encoding="utf-8")
            _record_lineage(system, manifest, parts, self.dev, ancestor)
            manifest.write(system)

    def _learn_subwords(self, parts: Sequence[Part]) -> Subwords:
        trusted = [part for part in parts if not (part.is_noisy or part.is_back_translated)] or parts
        lines = list(chain.from_iterable(part.source + part.target for part in trusted))
        if self.settings.preset == "paper":
            size = defaults.paper_vocabulary_size(self.pair)
        else:
            size = defaults.default_vocabulary_size(lines)
        return Subwords.learn(lines, self.settings.vocabulary_size or size)


def _export(folder: Path, network: Network, subwords: Subwords, dev: Examples) -> bool:
    if not isinstance(network, Transformer):
        return False
    export(network, subwords, folder)
    if agrees_with(
        network, subwords, folder, dev.take(np.arange(min(dev.source.row_count, _EXPORT_CHECK_PAIRS)))
    ):
        return True
    log.warning("The CTranslate2 export does not agree with the torch model, so the system will use torch.")
    shutil.rmtree(folder)
    return False


def _record_lineage(
    folder: Path, manifest: Manifest, parts: Sequence[Part], dev: Part, ancestor: NmtSystem | None
) -> None:
    """A system owes its quality to its teacher's or parent's data and time too."""
    sources = {SEEN: chain.from_iterable(part.source for part in parts), TUNED_ON: dev.source}
    for name, lines in sources.items():
        inherited = [load_array(ancestor.folder / name)] if ancestor else []
        save_array(folder / name, np.unique(np.concatenate([fingerprints(lines), *inherited])))
    if ancestor:
        manifest.data += [record for record in ancestor.manifest.data if record not in manifest.data]
        manifest.adapted = ancestor.manifest.adapted
        manifest.stage_seconds["parent"] = round(sum(ancestor.manifest.stage_seconds.values()), 1)
