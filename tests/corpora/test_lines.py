import gzip
import io
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st
from xopen import xopen

from hybridmt import UserError
from hybridmt.corpora.lines import MAX_LINE_BYTES, read_lines, stream_batches


class Trickle(io.BytesIO):
    def read1(self, size):
        return super().read1(3)


@given(
    st.lists(st.text("aä中😀 \t\r\f\x85\u2028\u2029").map(lambda text: text + "."), max_size=5),
    st.sampled_from(["utf-8", "utf-16-le", "utf-16-be"]),
    st.sampled_from(["\n", "\r\n"]),
    st.booleans(),
)
def test_only_line_feeds_end_lines(lines, encoding, end, final_end):
    data = ("\ufeff" + end.join(lines) + (end if lines and final_end else "")).encode(encoding)
    batches = stream_batches(Trickle(data), "input", encoding[:6])
    assert [line for batch in batches for line in batch] == lines


@pytest.mark.parametrize("suffix", ["", ".gz", ".bz2", ".xz", ".zst"])
def test_compressed_files(tmp_path, suffix):
    with xopen(tmp_path / f"text{suffix}", "wb", threads=0) as file:
        file.write(b"a \n\nb\n")
    assert list(read_lines(tmp_path / f"text{suffix}")) == ["a ", "", "b"]


def test_a_truncated_archive_is_refused(tmp_path):
    (tmp_path / "text.gz").write_bytes(gzip.compress(b"a line\n" * 100)[:-10])
    with pytest.raises(UserError, match=r"text\.gz is cut short"):
        list(read_lines(tmp_path / "text.gz"))


def test_the_wrong_encoding_names_file_line_and_option(tmp_path):
    path = tmp_path / "old.de"
    path.write_bytes(("gut\n" * 100_000 + "schön\n").encode("cp1252"))
    with pytest.raises(UserError, match=r"old\.de, line 100001, is not UTF-8.*--encoding"):
        list(read_lines(path))
    assert list(read_lines(path, "cp1252"))[-1] == "schön"
    for encoding in ("klingon", "base64"):
        with pytest.raises(UserError, match="not an encoding"):
            list(read_lines(path, encoding))


def test_an_overlong_line_is_refused_before_its_end():
    assert len(next(stream_batches(io.BytesIO(b"a" * MAX_LINE_BYTES + b"\n"), "input"))[0]) == MAX_LINE_BYTES
    stream = io.BytesIO(b"short\n" + b"a" * 5 * MAX_LINE_BYTES)
    with pytest.raises(UserError, match="input, line 2, is longer than 1 MB"):
        list(stream_batches(stream, "input"))
    assert stream.tell() < 2 * MAX_LINE_BYTES


def test_lines_from_a_pipe_come_as_they_arrive():
    read_end, write_end = os.pipe()
    with os.fdopen(read_end, "rb") as reader, os.fdopen(write_end, "wb", buffering=0) as writer:
        batches = stream_batches(reader, "stdin", most=2)
        writer.write(b"a\nb\nc\nha")
        assert [next(batches), next(batches)] == [["a", "b"], ["c"]]
        writer.write(b"lf\n")
        assert next(batches) == ["half"]
