import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from canovix_assets.errors import Refused
from canovix_assets.reading.grid import Dialect, TextFile
from canovix_assets.reading.text import TextReader
from canovix_assets_tests.seeded import examples

seeded = examples(100)


@pytest.fixture(scope="module")
def rows_of(tmp_path_factory):
    path = tmp_path_factory.mktemp("text") / "file.csv"

    def read(content, block_bytes=None, encoding="utf-8", again=False):
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        reader, rows = TextReader(TextFile(path, Dialect(encoding, ",", '"'), encoding)), []
        for span, text in reader.blocks(block_bytes):
            assert span.first_row == len(rows) + 1
            fields = reader.parse(span, None if again else text, repetitive={0})
            cells = list(zip(*(column.to_pylist() for column in fields.columns), strict=True))
            counts = [None] * len(cells) if fields.counts is None else fields.counts
            rows += [list(row[:count]) for row, count in zip(cells, counts, strict=True)]
        return rows

    return read


cells = st.text('aş€," ', max_size=4) | st.sampled_from(["x\ny", '"\r\n"'])


@seeded
@given(
    st.lists(st.lists(cells, min_size=2, max_size=3), min_size=1, max_size=12),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["utf-8", "cp1250"]),
    st.integers(1, 60),
    st.booleans(),
)
def test_what_the_csv_module_writes_reads_back(rows_of, rows, line_end, encoding, block_bytes, again):
    rows = [["k"] * 6] * 13 + [["k"] * 4 + row for row in rows]
    text = io.StringIO()
    csv.writer(text, lineterminator=line_end).writerows(rows)

    assert rows_of(text.getvalue(), block_bytes, encoding, again) == rows


@settings(seeded, max_examples=250)
@given(st.text('ab,"\n\r ', max_size=40), st.integers(1, 30))
def test_any_text_loses_no_letter_and_reads_alike_in_any_blocks(rows_of, text, block_bytes):
    rows = rows_of(text)

    assert [c for c in "".join(map("".join, rows)) if c in "ab"] == [c for c in text if c in "ab"]
    assert rows_of(text, block_bytes) == rows
    assert rows_of(text, block_bytes, again=True) == rows


@settings(seeded, max_examples=300)
@given(st.lists(st.sampled_from(['"', '"a"', '""', ",", "\n", "\r\n", "a", " ", "a,1\n"]), max_size=25).map("".join))
def test_a_stray_quote_changes_no_other_row(rows_of, text):
    """Text whose quotes all pair up is cut a quicker way, which one stray quote rules out."""
    assert rows_of('x"y,1\n' + text)[1:] == rows_of("xy,1\n" + text)[1:]


def test_a_stray_quote_is_data(rows_of):
    assert rows_of('a,b\n"x,1\ny,2\n"z" SRL,3\n') == [["a", "b"], ['"x', "1"], ["y", "2"], ['"z" SRL', "3"]]


def test_bytes_that_do_not_decode_are_refused_with_their_row(rows_of):
    with pytest.raises(Refused, match="row 3, the byte 0xBA is not utf-8"):
        rows_of("a,b\nș,1\n".encode() + b"Ia\xbai,2\n")


@pytest.mark.parametrize(
    ("text", "named"),
    [("a,b\n1," + "x" * 1_000_001, "1,000,000 bytes"), ("a," * 2000 + "a\n", "limit is 2,000")],
    ids=["cell", "columns"],
)
def test_limits(rows_of, text, named):
    with pytest.raises(Refused, match=named):
        rows_of(text)
