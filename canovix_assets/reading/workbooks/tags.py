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
from canovix_assets.reading.archives import open_member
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
        return open_member(archive, archive.getinfo(name)), head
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
        if chosen.dtype == bool and chosen.all():
            return self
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
        self.starts = np.flatnonzero(self.data == _OPEN)
        # A name is first looked for by one or two of its letters, which is far quicker than by whole words.
        self._first_letters, self._second_letters = self.data[1:].take(self.starts), self.data[2:].take(self.starts)
        quotes = np.flatnonzero(self.data == _QUOTE)
        follows_equals = self.data.take(quotes - 1) == _EQUALS
        if len(quotes) % 2 == 0 and follows_equals[::2].all():
            self._values = Spans(quotes[::2] + 1, quotes[1::2].copy())
        else:  # Some text has quotes of its own.
            opening = np.flatnonzero(follows_equals[:-1])
            self._values = Spans(quotes.take(opening) + 1, quotes.take(opening + 1))
        self._last_letters = self.data.take(self._values.starts - 3)

    def named(self, name: bytes) -> Indexes:
        """The tags with this name, which starts with `/` for closing tags."""
        if len(name) == 1:
            found = np.flatnonzero(self._first_letters == name[0])
            return found[_ENDS_A_NAME.take(self._second_letters.take(found))]
        found = np.flatnonzero((self._first_letters == name[0]) & (self._second_letters == name[1]))
        positions = self.starts.take(found) + 1
        found = found[_ENDS_A_NAME.take(self.data.take(positions + len(name)))]
        return found[self._reads(self.starts.take(found) + 1, name)]

    def attribute(self, tags: Indexes, name: bytes) -> Spans:
        """The value of an attribute of each of these tags."""
        found = np.flatnonzero(self._last_letters == name[-1]) if len(tags) else tags
        name_starts = self._values.starts.take(found) - (2 + len(name))
        is_named = _IS_SPACE.take(self.data.take(name_starts - 1))
        if len(name) > 1:
            is_named[is_named] = self._reads(name_starts[is_named], name)
        if not is_named.all():
            found = found[is_named]
        if not len(found):
            return Spans(np.zeros(len(tags), np.intp), np.zeros(len(tags), np.intp))
        starts, tag_starts = self._values.starts.take(found), self.starts.take(tags)
        tag_ends = self.starts[1:].take(tags)
        if len(found) > len(tags):
            # Other tags have it too. A program mostly writes it at the same place in each, which spares a search.
            first = starts[min(starts.searchsorted(tag_starts[0]), len(found) - 1)]
            is_expected = np.zeros(len(self.data), bool)
            is_expected.put(tag_starts + (first - tag_starts[0]), True, mode="clip")
            expected = np.flatnonzero(is_expected.take(starts))
            if len(expected) == len(tags) and (starts.take(expected) < tag_ends).all() and first > tag_starts[0]:
                return Spans(starts.take(expected), self._values.ends.take(found.take(expected)))
        elif len(found) == len(tags) and ((starts > tag_starts) & (starts < tag_ends)).all():
            return Spans(starts, self._values.ends.take(found))
        following = np.minimum(starts.searchsorted(tag_starts), len(found) - 1)
        starts, ends = starts.take(following), self._values.ends.take(found.take(following))
        return Spans(starts, np.where((starts > tag_starts) & (starts < tag_ends), ends, starts))

    def content(self, tags: Indexes) -> Spans:
        """The text from the end of each tag to the next tag. None of them may have a `>` in an attribute."""
        starts, ends = self.starts.take(tags) + len(b"<v>"), self.starts[1:].take(tags)
        is_long = self._second_letters.take(tags) != _CLOSE
        if is_long.any():
            starts[is_long] = self._closers[self._closers.searchsorted(starts[is_long] - 1)] + 1
            ends = np.where(self.data.take(starts - 2) == _SLASH, starts, ends)
        return Spans(starts, ends)

    def leaf_content(self, tags: Indexes) -> Spans:
        """The same, for elements that hold only text. An exporter that leaves a `<` unescaped must not cut it short."""
        spans = self.content(tags)
        is_open = self._first_letters[1:].take(tags) != _SLASH
        if is_open.any() and (self.data.take(spans.starts[is_open] - 2) != _SLASH).any():
            raise Malformed("a cell's text holds a bare <")
        return spans

    def equal(self, spans: Spans, value: bytes) -> Flags:
        is_equal: Flags = spans.ends - spans.starts == len(value)
        if is_equal.any():
            is_equal &= self.data.take(spans.starts) == value[0]
        if len(value) > 1:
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
        digits = self.data.take(spans.starts) - np.uint8(ord("0"))
        if ((spans.ends - spans.starts == 1) & (digits < 10)).all():
            return digits.astype(dtype)
        if is_filled.any():
            written = self.raw(spans.at(is_filled))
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
