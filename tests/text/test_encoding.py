from hypothesis import given
from hypothesis import strategies as st

from hybridmt.text import encoding
from hybridmt.text.encoding import Renumbering, encode_lines, encode_texts
from hybridmt.text.tokenizer import Tokenizer
from hybridmt.text.vocabulary import RESERVED, Vocabulary


@given(st.lists(st.text('aB3 .,-"\n\t’\xad', max_size=12)), st.booleans())
def test_bulk_encoding_equals_one_line_at_a_time(lines, raw):
    tokenizer, vocabulary, expected = Tokenizer("de"), Vocabulary(), Vocabulary()
    tokenize = tokenizer.tokenize if raw else lambda line: line.replace("\xad", "").split()
    rows = encode_lines(lines, tokenizer if raw else None, vocabulary)
    assert list(rows.rows()) == [[expected.add(token) for token in tokenize(line)] for line in lines]
    assert vocabulary.words == expected.words


def test_workers_and_shards_do_not_change_ids(monkeypatch):
    lines = [f"Wort{n % 7} und Hund-{n}." for n in range(30)]

    def encode(threads):
        texts = [(lines, Tokenizer("de"), Vocabulary(["und"])), (lines[::-1], None, Vocabulary())]
        return [list(text.rows()) for text in encode_texts(texts, threads)], [text[2].words for text in texts]

    expected = encode(1)
    monkeypatch.setattr(encoding, "SHARD_LINES", 8)
    monkeypatch.setattr(encoding, "WORKER_LINES", 8)
    assert encode(1) == encode(2) == expected


def test_renumbering_drops_unused_words_across_blocks():
    vocabulary = Vocabulary(["unused", "c", "b", "a"])
    blocks = [encode_lines([line], None, vocabulary) for line in ("a <s> b a", "b c")]
    renumbering = Renumbering(vocabulary)
    decoded = [renumbering.vocabulary.decode(renumbering.apply(block).values) for block in blocks]
    assert renumbering.vocabulary.words[RESERVED:] == ["a", "<s>", "b", "c"]
    assert decoded == [["a", "<s>", "b", "a"], ["b", "c"]]
