"""Slow, plain versions of the algorithms, and the way to the peers, for tests to compare with."""

import math
import os
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import pytest

from hybridmt.core.arrays import load_struct
from hybridmt.data import sample_folder
from hybridmt.lm.automaton import LanguageModel
from hybridmt.lm.estimation import estimate_into
from hybridmt.lm.listing import levels_of, list_ngrams
from hybridmt.runtime.scratch import scratch_folder
from hybridmt.text.ragged import Ragged
from hybridmt.text.tokenizer import Tokenizer

MOSES = Path(os.environ.get("MOSES", "no-moses"))
needs_moses = pytest.mark.skipif(not (MOSES / "bin").is_dir(), reason="MOSES names no Moses installation")


def sample_lines(part, language):
    return (sample_folder() / f"{part}.{language}").read_text(encoding="utf-8").splitlines()


def sample_tokens(part, language):
    return [Tokenizer(language).tokenize(line) for line in sample_lines(part, language)]


def encode(sentences, vocabulary):
    return Ragged.from_rows([vocabulary.add(word) for word in sentence] for sentence in sentences)


def write_lines(path, lines):
    path.write_bytes("".join(line + "\n" for line in lines).encode())
    return path


def ngram_entries(ngrams, vocabulary):
    """{words: (log10 probability, back-off)}, of a list of n-grams or of an automaton."""
    if isinstance(ngrams, LanguageModel):
        return {
            tuple(vocabulary.decode(words)): (log_prob, backoff)
            for block in list_ngrams(ngrams, levels_of(ngrams))
            for words, log_prob, backoff in zip(*(column.tolist() for column in block), strict=True)
        }
    nodes = np.arange(1, len(ngrams.log_probs))
    return {
        tuple(vocabulary.decode(words)): (float(ngrams.log_probs[node]), float(ngrams.backoffs[node]))
        for node, words in zip(nodes, ngrams.trie.spell(nodes).rows(), strict=True)
    }


def backoff_log_prob(entries, history, word):
    if (*history, word) in entries:
        return entries[(*history, word)][0]
    return entries.get(history, (0, 0))[1] + backoff_log_prob(entries, history[1:], word)


def sentence_log_prob(entries, words):
    words = ("<s>", *(word if (word,) in entries else "<unk>" for word in words), "</s>")
    return sum(backoff_log_prob(entries, words[:at], words[at]) for at in range(1, len(words)))


def consistent_spans(source_length, target_length, links, limit):
    """Koehn's definition, tried on every pair of spans."""

    def spans(length):
        return [range(a, b) for a in range(length) for b in range(a + 1, min(a + limit, length) + 1)]

    for source in spans(source_length):
        for target in spans(target_length):
            if any(s in source for s, _ in links) and all((s in source) == (t in target) for s, t in links):
                yield source, target


def phrase_statistics(corpus, limit):
    """For (source words, target words, links) triples: {pair: [(links inside, orientations), ...]}."""
    seen = defaultdict(list)
    for source, target, links in corpus:
        points = {*links, (-1, -1), (len(source), len(target))}

        def orientation(in_order, out_of_order, points=points):
            return {(True, False): 0, (False, True): 1}.get((in_order in points, out_of_order in points), 2)

        for f, e in consistent_spans(len(source), len(target), links, limit):
            inside = frozenset((s - f.start, t - e.start) for s, t in links if s in f)
            previous = orientation((f.start - 1, e.start - 1), (f.stop, e.start - 1))
            following = orientation((f.stop, e.stop), (f.start - 1, e.stop))
            pair = tuple(source[f.start : f.stop]), tuple(target[e.start : e.stop])
            seen[pair].append((inside, (previous, following)))
    return seen


def lexical_weight(corpus, source, target, links):
    """log lex(target | source), with None as the empty word."""
    counts = Counter()
    for f, e, points in corpus:
        counts.update((f[s], e[t]) for s, t in points)
        counts.update((None, word) for t, word in enumerate(e) if all(t != j for _, j in points))
        counts.update((word, None) for s, word in enumerate(f) if all(s != i for i, _ in points))
    total = 0
    for position, word in enumerate(target):
        givens = [source[s] for s, t in links if t == position] or [None]
        probs = [counts[g, word] / sum(n for (f, _), n in counts.items() if f == g) for g in givens]
        total += math.log(sum(probs) / len(probs))
    return total


def estimate(sentences, order, threads=1):
    """Our own model of these sentences, in memory."""
    with scratch_folder() as folder:
        estimate_into(folder, sentences, order, threads)
        return LanguageModel(*map(np.array, load_struct(folder, LanguageModel)))
