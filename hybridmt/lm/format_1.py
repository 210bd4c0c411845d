"""Models in systems of format 1, which have all their arcs in one hash table."""

import numpy as np

from hybridmt.lm.automaton import NO_CONTEXT, LanguageModel, lay_out, new_arcs

# `state` is NO_CONTEXT in a free slot.
ARC = np.dtype([("state", "<i4"), ("word", "<i4"), ("log_prob", "<f4"), ("next_state", "<i4")], align=True)
STATE = np.dtype([("backoff", "<f4"), ("shorter", "<i4"), ("followers", "<u4")], align=True)


def has_format_1(model: LanguageModel) -> bool:
    return bool(model.arcs.dtype == ARC)


def upgraded(model: LanguageModel) -> LanguageModel:
    """The same states and arcs in today's layout. The model must have passed its check."""

    def converted(arcs: np.ndarray) -> np.ndarray:
        return new_arcs(arcs["word"], arcs["log_prob"], arcs["next_state"])

    arcs = model.arcs.compress(model.arcs["state"] != NO_CONTEXT)
    slots, states = lay_out(converted(arcs), arcs["state"], model.states["backoff"])
    states["shorter"][:-1] = model.states["shorter"]
    return LanguageModel(converted(model.unigrams), slots, states)
