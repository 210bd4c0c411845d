"""The way from raw lines to a phrase-based engine's tokens and back."""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from hybridmt.core.arrays import save_array
from hybridmt.core.checks import load_word_list
from hybridmt.core.protocols import ForcedSpan, Source
from hybridmt.systems.back_off import BackOff
from hybridmt.text.casing import Truecaser, detruecase
from hybridmt.text.detokenizer import STRAIGHT_QUOTES
from hybridmt.text.identifiers import identifiers
from hybridmt.text.languages import Pair
from hybridmt.text.normalizing import normalize
from hybridmt.text.segments import protected_spans, segment_ranges
from hybridmt.text.spacing import join_unspaced
from hybridmt.text.tokenizer import Tokenizer
from hybridmt.text.vocabulary import PLACEHOLDERS

_CASING_FILES = ("source-casing.npy", "target-casing.npy")


class PreparedLine(NamedTuple):
    """What the engine is to translate for one line, and what `restore` needs to know about the line."""

    segments: list[Source]
    tokenized: bool = False
    capitalize: bool = True
    in_capitals: bool = False
    recased: Mapping[str, str] = {}  # how the line wrote the words that the engine gets in another case


class _Tokens(NamedTuple):
    tokens: list[str]
    as_written: list[str]  # what a protected token is to become
    protected: list[range]


def _starts_in_lower_case(tokens: Sequence[str]) -> bool:
    """As labels and fragments do. iPhone and protected text say nothing about the writer's intent."""
    first_word = next((token for token in tokens if token[0].isalnum() or token in PLACEHOLDERS), "")
    return first_word.islower() and first_word.isalpha()


def _has_capitals_only(tokens: Sequence[str]) -> bool:
    """Unlike `str.isupper`, this is false of a Chinese sentence with one Latin acronym."""
    return all(map(str.isupper, filter(str.isalpha, "".join(tokens))))


def cut_segments(tokens: Sequence[str], as_written: Sequence[str], protected: list[range]) -> list[Source]:
    span_at = {span.start: span for span in protected}
    segments = []
    for segment in segment_ranges(tokens, protected):
        spans = [span_at[at] for at in segment if at in span_at]
        forced = [
            ForcedSpan(s.start - segment.start, s.stop - segment.start, tuple(as_written[s.start : s.stop]))
            for s in spans
        ]
        segments.append(Source(tokens[segment.start : segment.stop], tuple(forced)))
    return segments


class TextWrapper:
    """`prepare` tokenises, truecases, backs off from unknown words and cuts. `restore` makes text again."""

    stand_ins: Sequence[str] = PLACEHOLDERS
    reads_tags = False

    def __init__(
        self,
        pair: Pair,
        source_casing: Truecaser,
        target_casing: Truecaser,
        *,
        split_hyphens: bool = True,
        quotes: Sequence[str] = STRAIGHT_QUOTES,
        reads_tags: bool = False,
        back_off: BackOff | None = None,
    ) -> None:
        self.pair, self.reads_tags, self.back_off = pair, reads_tags, back_off
        self.source_casing, self.target_casing = source_casing, target_casing
        self.source_tokenizer = Tokenizer(pair.source, split_hyphens)
        self.target_tokenizer = Tokenizer(pair.target, split_hyphens, quotes)
        self.settings: dict[str, Any] = {"split_hyphens": split_hyphens, "quotes": list(quotes)}
        if reads_tags:
            self.settings["reads_tags"] = True
        if back_off:
            self.settings["back_off"] = True

    def save(self, folder: Path) -> None:
        for name, casing in zip(_CASING_FILES, (self.source_casing, self.target_casing), strict=True):
            save_array(folder / name, casing.to_array())
        if self.back_off:
            self.back_off.save(folder)

    @classmethod
    def load(cls, folder: Path, pair: Pair, settings: Mapping[str, Any]) -> TextWrapper:
        source, target = (Truecaser.from_array(load_word_list(folder / name)) for name in _CASING_FILES)
        return cls(
            pair,
            source,
            target,
            split_hyphens=settings["split_hyphens"],
            quotes=settings["quotes"],
            reads_tags=bool(settings.get("reads_tags")),
            back_off=BackOff.load(folder, source) if settings.get("back_off") else None,
        )

    @property
    def _known(self) -> frozenset[str]:
        return self.source_casing.known

    @cached_property
    def _source_is_cased(self) -> bool:
        """After training on lowercased text, lower case is merely what the input looks like."""
        return any(map(str.istitle, self.source_casing.forms))

    def prepare(self, lines: Iterable[str], tokenized: bool = False) -> list[PreparedLine]:
        return [self._prepare_tokens(line) if tokenized else self._prepare_raw(line) for line in lines]

    def _prepare_tokens(self, line: str) -> PreparedLine:
        tokens = normalize(line).split()
        return PreparedLine(cut_segments(tokens, tokens, []), tokenized=True)

    def _prepare_raw(self, line: str) -> PreparedLine:
        as_written = self.source_tokenizer.tokenize(line)
        truecased, usual = self.source_casing.truecase(as_written, source=True), self.source_casing.usual
        # An unknown word that is known in another case, as in a headline, is better translated than copied.
        known = self._known
        tokens = [token if token in known else usual(token) for token in truecased]
        recased = {new: old for new, old in zip(tokens, truecased, strict=True) if new != old}
        if in_capitals := bool(recased) and _has_capitals_only(as_written):
            tokens = [usual(token) for token in tokens]  # the little known of words in capitals is of no use
        line_tokens = _Tokens(tokens, as_written, protected_spans(as_written, known))
        if self.back_off and not known.issuperset(tokens):
            in_identifiers = (
                self.source_tokenizer.tokenize(found) if (found := " ".join(identifiers(line))) else ()
            )
            line_tokens = self._backed_off(self.back_off, line_tokens, set(in_identifiers))
        return PreparedLine(
            cut_segments(*line_tokens),
            capitalize=not (_starts_in_lower_case(as_written) and self._source_is_cased),
            in_capitals=in_capitals,
            recased={new: old for new, old in recased.items() if not self.target_casing.knows(new)},
        )

    def _backed_off(self, back_off: BackOff, line: _Tokens, in_identifiers: Container[str]) -> _Tokens:
        """The line with known words in place of unknown ones, and its unknown numbers as the target's."""
        is_protected, known = {at for span in line.protected for at in span}, self._known
        new, starts = _Tokens([], [], []), []
        for at, token in enumerate(line.tokens):
            start, parts, written = len(new.tokens), [], line.as_written[at]
            if token not in known and at not in is_protected and written not in in_identifiers:
                before, after = line.tokens[at - 1] if at else "", "".join(line.tokens[at + 1 : at + 2])
                if not back_off.is_announced_name(before, token, after, self.target_casing.known):
                    parts = back_off.as_in_training(token)
                    if not parts and not self.target_casing.knows(token):
                        parts = back_off.known_words(line.tokens, at)
                if (written := back_off.as_number(before, token)) != token:
                    new.protected.append(range(start, start + 1))
            new.tokens.extend(parts or [token])
            new.as_written.extend(parts or [written])
            starts.append(start)
        new.protected.extend(range(starts[span.start], starts[span[-1]] + 1) for span in line.protected)
        return new

    def restore(self, prepared_line: PreparedLine, outputs: Sequence[Sequence[str]]) -> str:
        """The line's translation, from the engine's tokens for each of its segments."""
        tokens = [token for output in outputs for token in output]
        if prepared_line.tokenized:
            return " ".join(tokens)
        if self.back_off:
            tokens = join_unspaced(tokens)
        if prepared_line.in_capitals:
            return self.target_tokenizer.detokenize(tokens).upper()
        tokens = [prepared_line.recased.get(token, token) for token in tokens]  # these can only be copies
        if prepared_line.capitalize:
            tokens = self.target_casing.truecase(tokens)
        return self.target_tokenizer.detokenize(detruecase(tokens, first=prepared_line.capitalize))

    def target_tokens(self, line: str) -> list[str]:
        """A reference as the engine would have to produce it."""
        return self.target_casing.truecase(self.target_tokenizer.tokenize(line))
