"""The systems that Dakwale and Monz (2019) compare distillation with."""

from hybridmt.recipes.filter import cross_entropy_scores
from hybridmt.recipes.nmt_data import Part
from hybridmt.recipes.nmt_train import back_translate
from hybridmt.recipes.students import Classroom
from hybridmt.systems.nmt import NmtSystem

_KEPT_SHARES = (0.25, 0.5, 0.75)
_PAPER_LAMBDA = 0.5


def train_baselines(classroom: Classroom) -> dict[str, NmtSystem]:
    """By name. All have the student's settings, and all but the first the teacher's vocabulary."""
    workshop, teacher, clean, noisy = classroom.workshop, classroom.teacher, classroom.clean, classroom.noisy
    systems: dict[str, NmtSystem] = {}

    def train(name: str, parts: list[Part], start: NmtSystem | None = None) -> NmtSystem:
        systems[name] = workshop.train(f"the baseline '{name}'", parts, like=teacher, start=start)
        return systems[name]

    def distil(name: str, data: Part, share: float) -> None:
        systems[name] = classroom.distilled(f"the baseline '{name}'", data, share)

    systems["clean only"] = workshop.train("the baseline 'clean only'", [clean])  # by default, the teacher
    train("noisy, then clean", [clean], start=train("noisy only", [noisy]))
    train("clean + noisy", classroom.with_clean(noisy))
    train("clean + back-translated noisy", classroom.with_clean(back_translate(workshop, clean, noisy)))
    for share in classroom.settings.lambdas:
        distil(f"distilled on clean + noisy, lambda {share:g}", noisy, share)

    scores = cross_entropy_scores(workshop, clean, noisy, bare=True)
    for share in _KEPT_SHARES:
        train(f"clean + best {share:.0%}", classroom.with_clean(noisy.take(scores.best(share))))
    filtered = noisy.take(scores.best(0.5))
    train("best 50%, then clean", [clean], start=train("best 50% only", [filtered]))
    distil(f"distilled on clean + best 50%, lambda {_PAPER_LAMBDA}", filtered, _PAPER_LAMBDA)
    return systems
