"""The records of an XML file, streamed by lxml. A record is an element that repeats and has fields."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain, repeat
from pathlib import Path

import pyarrow as pa
from lxml import etree

from canovix_assets.config.table import Format
from canovix_assets.errors import Refused
from canovix_assets.problems import ProblemKind
from canovix_assets.reading.records.spool import FROM_PARENT, Batch, check_fields, choose, in_batches
from canovix_assets.reading.signatures import OTHER_XML, NotATable

INVALID = ProblemKind(
    "xml_invalid",
    "The XML is damaged or cut short ({cause}). Download it again.",
    public="The XML is damaged or cut short.",
)
_SCHEMA_NAMESPACES = ("{http://www.w3.org/2001/XMLSchema", "{http://www.w3.org/XML/")

Record = dict[str, str]


def read(path: Path, format: Format, scratch: Path) -> Iterator[Batch]:
    try:
        survey = _survey(path, format.encoding)
        kinds = {name: survey.counts[name] for name in survey.repeated & survey.with_fields}
        if not kinds and format.records is None:
            raise NotATable(OTHER_XML())
        name = format.records if format.records in survey.with_fields else choose(kinds, format.records)
        for records in in_batches(_records(path, format.encoding, name, set(kinds))):
            names = list(dict.fromkeys(chain.from_iterable(records)))
            check_fields(names)
            yield {name: pa.array(list(map(dict.get, records, repeat(name))), pa.string()) for name in names}
    except etree.XMLSyntaxError as fault:
        raise Refused(INVALID(cells={"cause": fault.msg})) from None


def _parse(path: Path, encoding: str | None, tag: str | None = None) -> Iterator[etree._Element]:
    """Each element as it ends. Entities that the file does not define itself are never fetched."""
    with path.open("rb") as stream:
        options = {"resolve_entities": "internal", "remove_comments": True, "remove_pis": True}
        for _, element in etree.iterparse(stream, tag=tag, encoding=encoding, **options):
            yield element


@dataclass
class _Survey:
    """The file's elements, by name."""

    counts: Counter[str] = field(default_factory=Counter)
    #: Those that occur twice under one parent.
    repeated: set[str] = field(default_factory=set)
    #: Those that have attributes or children.
    with_fields: set[str] = field(default_factory=set)


def _survey(path: Path, encoding: str | None) -> _Survey:
    survey = _Survey()
    last_parents: dict[str, etree._Element] = {}
    for element in _parse(path, encoding):
        tag = element.tag
        if tag.startswith(_SCHEMA_NAMESPACES):
            continue
        has_attributes, parent = bool(element.keys()), element.getparent()
        name = _name(element) if has_attributes else _local(tag)
        survey.counts[name] += 1
        if name in last_parents and last_parents[name] is parent:
            survey.repeated.add(name)
        last_parents[name] = parent
        if has_fields := len(element) or (has_attributes and _attributes(element)):
            survey.with_fields.add(name)
        # What has been read is dropped, so that memory stays flat. A record's plain fields go with it, all at once.
        if (has_fields or name in survey.repeated) and parent is not None and element.getprevious() is not None:
            del parent[0]
    return survey


def _records(path: Path, encoding: str | None, name: str, kinds: set[str]) -> Iterator[Record]:
    parent, carried = None, {}
    for element in _parse(path, encoding, f"{{*}}{name}"):
        if element.getparent() is not parent:
            parent, carried = element.getparent(), _inherited_fields(element, kinds)
        record: Record = {}
        _add_fields(record, element, "", kinds)
        yield record | carried
        # What has been read is dropped, so that memory stays flat. A parent's plain fields are still needed.
        element.clear()
        for ancestor in chain([element], element.iterancestors()):
            if (earlier := ancestor.getprevious()) is not None and earlier.tag == ancestor.tag:
                ancestor.getparent().remove(earlier)


def _inherited_fields(element: etree._Element, kinds: set[str]) -> Record:
    """The attributes of a record's ancestors, and their plain fields that come before it, nearest ancestor first."""
    carried: Record = {}
    for ancestor in element.iterancestors():
        fields = _attributes(ancestor)
        for sibling in reversed(list(element.itersiblings(preceding=True))):
            if not len(sibling) and _name(sibling) not in kinds and (sibling.text or "").strip():
                fields[_name(sibling)] = sibling.text
        for key, value in fields.items():
            carried.setdefault(f"{FROM_PARENT}{_name(ancestor)}.{key}", value)
        element = ancestor
    return carried


def _add_fields(record: Record, element: etree._Element, path: str, kinds: set[str]) -> None:
    """Add an element's attributes, text and descendants. Records of another kind inside it are their own table."""
    prefix = f"{path}." if path else ""
    for key, value in _attributes(element).items() if element.attrib else ():
        _add(record, prefix + key, value)
    text = "".join([element.text or "", *(child.tail or "" for child in element)]) if len(element) else element.text
    if text and not text.isspace():
        _add(record, path or _name(element), text)
    elif path and not len(element) and not element.attrib:
        record.setdefault(path, "")
    for child in element:
        is_plain = not len(child) and not child.keys()
        name = _local(child.tag) if is_plain else _name(child)
        if name in kinds:
            continue
        # Most fields are a text under a new name, which needs none of the above.
        if is_plain and (key := prefix + name) not in record:
            text = child.text
            record[key] = text if text and not text.isspace() else ""
        else:
            _add_fields(record, child, prefix + name, kinds)


def _add(record: Record, name: str, value: str) -> None:
    record[name] = f"{record[name]}; {value}" if record.get(name) else value


def _name(element: etree._Element) -> str:
    """Database dumps write each field as `<field name="judet">`."""
    name = _local(element.tag)
    return element.get("name", name) if name in ("field", "column") and not len(element) else name


def _attributes(element: etree._Element) -> Record:
    attributes = {_local(key): value for key, value in element.items() if not key.startswith(_SCHEMA_NAMESPACES)}
    if _name(element) != _local(element.tag):
        del attributes["name"]
    return attributes


@lru_cache(maxsize=4096)
def _local(name: str) -> str:
    return name.rpartition("}")[2]
