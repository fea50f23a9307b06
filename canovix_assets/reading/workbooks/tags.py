"""The tags of a sheet's XML as arrays of positions, so that a million cells are read with no Python object for each.

The libraries that read workbooks quickly (calamine, and fastexcel over it) do not give a cell's style, and those that
do (openpyxl, odfpy) take twenty times as long. Only the machine-written rows of a sheet come here, in whole rows,
after the archive's checksum has vouched for them. Small parts, such as the styles, go to a real XML parser.
"""

import re
import zipfile
from collections.abc import Iterator
from io import BytesIO
from typing import IO, Any, NamedTuple
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from canovix_assets.lazy import lazy
from canovix_assets.normalize.buffers import Flags, byte_set, byte_view, cells_at, from_bytes, spliced
from canovix_assets.reading.workbooks.stored import check_size

Indexes = NDArray[np.intp]

#: Small enough that the arrays made from a stretch stay in the processor's cache.
_STRETCH_BYTES = 2 * 1024**2
_LONGEST_ROW_BYTES = 256 * 1024**2
#: Lets a word be read a little before the first byte, or after the last.
_MARGIN = b" " * 48
_OPEN, _CLOSE, _QUOTE, _EQUALS, _SLASH, _AMPERSAND = b'<>"=/&'
_ENDS_A_NAME, _IS_SPACE = byte_set(b" \t\r\n/>"), byte_set(b" \t\r\n")
_UNUSUAL_HEAD = re.compile(rb"""^\xff\xfe|^\xfe\xff|encoding=["'](?!utf-8)|<[^?>][^>]*(?:='|\s=|=\s)""", re.I)
_COMMENT_OR_CDATA = re.compile(rb"<!--.*?-->|<!\[CDATA\[(.*?)\]\]>", re.S)
_ENTITIES = {"&lt;": "<", "&gt;": ">", "&quot;": '"', "&apos;": "'", "&amp;": "&"}
_REFERENCE = re.compile(r"&#(\d{1,7});|&#x([0-9a-fA-F]{1,6});|&\w+;")


class Malformed(Exception):
    """A part of a workbook is not what its format allows."""


def parse_part(content: bytes) -> ElementTree.Element:
    try:
        return ElementTree.fromstring(content)
    except ElementTree.ParseError as fault:
        raise Malformed(fault) from None


def open_part(archive: zipfile.ZipFile, name: str) -> tuple[IO[bytes], bytes]:
    """A part as UTF-8 with double quotes, which is how nearly every program writes it, and its first bytes."""
    with archive.open(name) as part:
        head = part.read(8192)
    if not _UNUSUAL_HEAD.search(head):
        return archive.open(name), head
    from lxml import etree

    check_size(text_bytes=8 * archive.getinfo(name).file_size)
    try:
        tree = etree.fromstring(archive.read(name), etree.XMLParser(huge_tree=True, resolve_entities=False))
    except etree.XMLSyntaxError as fault:
        raise Malformed(fault) from None
    content = etree.tostring(tree, encoding="utf-8")
    return BytesIO(content), content[:8192]


def stretches(part: IO[bytes], closing_tag: bytes, root: bytes) -> Iterator[bytes]:
    """The part, cut after some of its `closing_tag`s. It must end by closing its `root`."""
    rest = b""
    with part:
        while chunk := part.read(max(_STRETCH_BYTES, len(rest))):
            chunk = rest + chunk
            end = chunk.rfind(closing_tag)
            end = 0 if end < 0 else end + len(closing_tag)
            if end:
                yield chunk[:end]
            rest = chunk[end:]
            if len(rest) > _LONGEST_ROW_BYTES:
                raise Malformed("a row does not end")
    if b"</" + root not in rest and not re.search(b"<%s[^<]*/>\\s*$" % root, rest):
        raise Malformed("a part ends in the middle")
    yield rest


class Spans(NamedTuple):
    """Where some values start and end. One that is absent is empty."""

    starts: Indexes
    ends: Indexes

    @property
    def is_filled(self) -> Flags:
        return self.ends > self.starts

    def at(self, chosen: Indexes | Flags) -> "Spans":
        return Spans(self.starts[chosen], self.ends[chosen])


class Tags:
    """Every tag of a stretch of XML. A tag is known by its index, in the order of the text."""

    def __init__(self, xml: bytes) -> None:
        if b"!" in xml:
            xml = _COMMENT_OR_CDATA.sub(lambda found: _escaped(found[1] or b""), xml)
        self.xml = b"".join((_MARGIN, xml, b"<>", _MARGIN))
        self.data = np.frombuffer(self.xml, np.uint8)
        #: The eight bytes from each position on, as one number.
        self._words: NDArray[np.uint64] = np.ndarray((len(self.xml) - 7,), "<u8", self.xml, strides=(1,))
        marks = np.flatnonzero((self.data == _OPEN) | (self.data == _QUOTE))
        is_tag = self.data[marks] == _OPEN
        tag_marks, quote_marks = np.flatnonzero(is_tag), np.flatnonzero(~is_tag)
        self.starts = marks[tag_marks]
        self._heads = self._words[self.starts + 1]

        quotes = marks[quote_marks]
        opening = np.flatnonzero(self.data[quotes - 1] == _EQUALS)
        self._values = Spans(quotes[opening] + 1, marks[quote_marks[opening] + 1])
        # Each mark before a quote is a quote or a tag, so counting the quotes gives the tag.
        self._value_tags = quote_marks[opening] - opening - 1
        self._before_values = self._words[self._values.starts - 10]

    def named(self, name: bytes) -> Indexes:
        """The tags with this name, which starts with `/` for closing tags."""
        mask = np.uint64(2 ** (8 * min(len(name), 8)) - 1)
        found = np.flatnonzero(self._heads & mask == _word(name[:8]))
        positions = self.starts[found] + 1
        is_named = _ENDS_A_NAME[self.data[positions + len(name)]]
        if len(name) > 8:
            is_named &= self._reads(positions, name)
        return found[is_named]

    def attribute(self, tags: Indexes, name: bytes) -> Spans:
        """The value of an attribute of each of these tags."""
        ending = name[-8:]
        found = np.flatnonzero(self._before_values >> np.uint64(64 - 8 * len(ending)) == _word(ending))
        positions = np.maximum(self._values.starts[found] - 2 - len(name), 1)
        is_named = _IS_SPACE[self.data[positions - 1]]
        if len(name) > 8:
            is_named &= self._reads(positions, name)
        found = found[is_named]
        if not len(found):
            return Spans(np.zeros(len(tags), np.intp), np.zeros(len(tags), np.intp))
        value_of_tag = np.full(len(self.starts), -1, np.int32)
        value_of_tag[self._value_tags[found]] = found
        values = value_of_tag[tags]
        starts = self._values.starts[values]
        return Spans(starts, np.where(values < 0, starts, self._values.ends[values]))

    def content(self, tags: Indexes) -> Spans:
        """The text from the end of each tag to the next tag. None of them may have a `>` in an attribute."""
        starts = self.starts[tags] + 3
        is_long = self.data[starts - 1] != _CLOSE
        if is_long.any():
            starts[is_long] = self._closers[self._closers.searchsorted(starts[is_long] - 1)] + 1
        return Spans(starts, np.where(self.data[starts - 2] == _SLASH, starts, self.starts[tags + 1]))

    def equal(self, spans: Spans, value: bytes) -> Flags:
        is_equal: Flags = spans.ends - spans.starts == len(value)
        is_equal[is_equal] = self._reads(spans.starts[is_equal], value)
        return is_equal

    def is_true(self, spans: Spans) -> Flags:
        return self.equal(spans, b"1") | self.equal(spans, b"true")

    def raw(self, spans: Spans) -> pa.Array:
        """The spans, which are in the order of the text, as they are written."""
        edges = np.zeros(2 * len(spans.starts) + 1, np.int32)
        edges[1::2], edges[2::2] = spans.starts, spans.ends
        if not (is_filled := spans.is_filled).all():
            edges[1:] *= np.repeat(is_filled, 2)
            np.maximum.accumulate(edges, out=edges)
        # These edges cut the text into the spans and the gaps before them, by turns.
        return pc.take(from_bytes(edges, self.data), np.arange(1, len(edges) - 1, 2), boundscheck=False)

    def text(self, spans: Spans) -> pa.Array:
        return unescaped(self.raw(spans))

    def numbers(self, spans: Spans, dtype: type[np.number], default: int = 0) -> NDArray[Any]:
        numbers = np.full(len(spans.starts), default, dtype)
        is_filled = spans.is_filled
        if is_filled.any():
            written = self.raw(spans if is_filled.all() else spans.at(is_filled))
            try:
                numbers[is_filled] = written.cast(pa.from_numpy_dtype(dtype)).to_numpy()
            except pa.ArrowInvalid:
                raise Malformed("a number of the sheet's structure is not one") from None
        return numbers

    def _reads(self, positions: Indexes, text: bytes) -> Flags:
        is_same = np.ones(len(positions), bool)
        for start in range(0, len(text), 8):
            piece = text[start : start + 8]
            is_same &= self._words[positions + start] & np.uint64(2 ** (8 * len(piece)) - 1) == _word(piece)
        return is_same

    @lazy
    def _closers(self) -> Indexes:
        return np.flatnonzero(self.data == _CLOSE)


def _escaped(text: bytes) -> bytes:
    return text.replace(b"&", b"&amp;").replace(b"<", b"&lt;").replace(b">", b"&gt;")


def _word(text: bytes) -> np.uint64:
    return np.uint64(int.from_bytes(text, "little"))


def owners(parents: Indexes, children: Indexes) -> Indexes:
    """For each child tag, the position in `parents` of the last one before it, or -1."""
    return parents.searchsorted(children) - 1


def unescaped(text: pa.Array) -> pa.Array:
    """XML text with each entity and character reference replaced."""
    try:
        text.validate(full=True)
    except pa.ArrowInvalid:
        raise Malformed("its text is not UTF-8") from None
    offsets, data = byte_view(text)
    escaped = np.unique(cells_at(offsets, np.flatnonzero(data == _AMPERSAND)))
    if not len(escaped):
        return text
    distinct = pc.dictionary_encode(text.take(escaped))
    plain = pa.array([_REFERENCE.sub(_character, each) for each in distinct.dictionary.to_pylist()])
    return spliced(text, escaped, plain.take(distinct.indices))


def _character(reference: re.Match[str]) -> str:
    if reference[1] or reference[2]:
        return character(int(reference[1]) if reference[1] else int(reference[2], 16))
    return _ENTITIES.get(reference[0], reference[0])


def character(code: int) -> str:
    """The character with this code, or nothing if there is none."""
    return "" if 0xD800 <= code <= 0xDFFF or code > 0x10FFFF else chr(code)


def floats_or_nan(text: pa.Array) -> NDArray[np.float64]:
    """NaN for what is no finite number. Exporters call a cell a number and then write `n/a` in it."""
    try:
        numbers = text.cast(pa.float64())
    except pa.ArrowInvalid:
        text = pc.ascii_trim_whitespace(text)
        is_number = pc.match_substring_regex(text, r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$")
        numbers = pc.if_else(is_number, text, "nan").cast(pa.float64())
    values = numbers.to_numpy()
    return np.where(np.isfinite(values), values, np.nan)
