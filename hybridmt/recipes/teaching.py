"""A student's soft targets: the teacher's cache, and lambda at each target token."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hybridmt.core.arrays import digest_arrays
from hybridmt.nmt import teachers
from hybridmt.nmt.batches import Examples
from hybridmt.nmt.scoring import token_losses
from hybridmt.recipes.nmt_encoding import Encoded
from hybridmt.recipes.nmt_settings import DistillSettings
from hybridmt.recipes.nmt_systems import system_digest
from hybridmt.runtime.progress import log
from hybridmt.runtime.steps import StepCache
from hybridmt.systems.nmt import NmtSystem


@dataclass(frozen=True)
class Distillation:
    teacher: NmtSystem
    share: float  # lambda
    settings: DistillSettings
    trust: teachers.Trust = "none"

    def inputs(self) -> dict[str, Any]:
        used = self.settings.model_dump(include={"temperature", "top_k", "cache_gigabytes"})
        return used | {"lambda": self.share, "trust": self.trust}

    def prepare(self, cache: StepCache, encoded: Encoded, dev: Examples) -> teachers.Teacher | None:
        examples, network, settings = encoded.examples, self.teacher.network, self.settings
        shares = np.full(len(examples.target.values), self.share, dtype=np.float32)
        if self.trust != "none":  # the more the teacher doubts a noisy target, the more its own view counts
            losses, dev_losses = token_losses(network, examples), token_losses(network, dev)
            doubt = teachers.distrust(self.trust, losses, examples, dev_losses, dev)
            shares += (1 - self.share) * doubt * np.repeat(encoded.is_noisy, examples.target.lengths())
        if not shares.any():
            return None
        k = teachers.affordable_top_k(settings.top_k, len(shares), settings.cache_gigabytes * 1e9)
        if k < settings.top_k:
            instead = f"keeps {k} pieces a token" if k else "is left out, and the teacher runs at every step"
            log.info("To stay within %g GB, the teacher's cache %s.", settings.cache_gigabytes, instead)
        if not k:
            return teachers.ExactTeacher(network, shares, settings.temperature)

        def work(folder: Path) -> None:
            teachers.write_top_pieces(folder, network, examples, k)

        inputs = {"teacher": system_digest(self.teacher), "examples": digest_arrays(examples), "k": k}
        folder = cache.run("teacher", 1, inputs, work).folder.absolute()
        return teachers.CachedTeacher(folder, shares, settings.temperature)
