"""The styles of an ODS file, with its number styles translated into Excel's format codes."""

import re
from collections.abc import Sequence
from xml.etree.ElementTree import Element

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from canovix_assets.reading.workbooks.number_formats import Kind, read_number_format
from canovix_assets.reading.workbooks.stored import Style, TextRun

_CENTIMETRES = {"cm": 1, "mm": 0.1, "in": 2.54, "pt": 2.54 / 72, "pc": 2.54 / 6}
#: LibreOffice's step of indent, which is 10 points.
_INDENT_CENTIMETRES = 0.353


class OdsStyles:
    def __init__(self, parts: Sequence[Element]) -> None:
        elements = [element for part in parts for group in part for element in group]
        #: By family and name. Number styles have no family.
        self._named = {(_attributes(each).get("family"), _attributes(each).get("name")): each for each in elements}
        self._indexes: dict[str, int] = {}
        #: The styles that cells have used so far.
        self.cell_styles = [Style()]
        #: By name, the fonts of stretches of text that are struck through or raised.
        self.marked_spans: dict[str, TextRun] = {}
        for family, name in self._named:
            if family == "text" and name:
                properties = self._properties(family, name)
                font = TextRun(
                    "", _is_struck(properties), bool(re.match("super|[1-9]", properties.get("text-position", "")))
                )
                if font.is_struck or font.is_raised:
                    self.marked_spans[name] = font

    def hides_table(self, name: str) -> bool:
        return self._properties("table", name).get("display") == "false"

    def indexes(self, names: pa.Array, value_types: pa.Array) -> NDArray[np.int32]:
        """For cells with these style names and value types, their indexes into `cell_styles`."""
        pairs = pc.dictionary_encode(pc.binary_join_element_wise(names, value_types, "/"))
        distinct = pairs.dictionary.to_pylist()
        for pair in distinct:
            if pair not in self._indexes:
                self._indexes[pair] = len(self.cell_styles)
                self.cell_styles.append(self._cell_style(*pair.rsplit("/", 1)))
        return np.array([self._indexes[pair] for pair in distinct], np.int32).take(np.asarray(pairs.indices))

    def _cell_style(self, name: str, value_type: str) -> Style:
        properties = self._properties("table-cell", name)
        code = self._format_code(properties.get("data-style-name"))
        if value_type == "date":
            code = "yyyy-mm-dd"
        elif value_type == "time":
            code = "[h]:mm:ss"
        elif value_type == "percentage" and read_number_format(code).kind is Kind.NUMBER and "%" not in code:
            code = "0%"
        margin = re.fullmatch(r"(\d+\.?\d*)(cm|mm|in|pt|pc)", properties.get("margin-left", ""))
        indent = round(float(margin[1]) * _CENTIMETRES[margin[2]] / _INDENT_CENTIMETRES) if margin else 0
        is_bold = properties.get("font-weight") in ("bold", "600", "700", "800", "900")
        return Style(code, is_bold, _is_struck(properties), min(indent, 250))

    def _properties(self, family: str, name: str | None) -> dict[str, str]:
        """The attributes of a style and of its children, over those that it inherits."""
        properties: dict[str, str] = {}
        seen = set()
        while name and name not in seen and (style := self._named.get((family, name))) is not None:
            seen.add(name)
            for element in style.iter():
                properties = _attributes(element) | properties
            name = _attributes(style).get("parent-style-name")
        return properties

    def _format_code(self, name: str | None) -> str:
        style = self._named.get((None, name)) if name else None
        if style is None:
            return "General"
        # A style with sections is written as its last one, with a map to each of the others.
        code = ""
        for section in map(_attributes, style.iterfind("{*}map")):
            if not re.fullmatch(r"value\(\)>=?0", section.get("condition", "")):
                code = "[>1]"
            style = self._named.get((None, section.get("apply-style-name")), style)
            break
        if _local(style.tag) in ("date-style", "time-style"):
            return "yyyy-mm-dd"
        for element in style:
            text = element.text or ""
            if _local(element.tag) == "number":
                code += _number_code(element)
            elif _local(element.tag) == "text" and _local(style.tag) == "percentage-style" and "%" in text:
                code += "%"
            elif _local(element.tag) in ("text", "currency-symbol"):
                code += _quoted(text)
        return code


def _number_code(number: Element) -> str:
    counts = {key: int(value) for key, value in _attributes(number).items() if value.isdecimal()}
    places = ["0"] * min(counts.get("min-integer-digits", 1), 30) or ["#"]
    if _attributes(number).get("grouping") == "true":
        places = ["#,##0"]
    else:
        # Each text says how many digits stand to its right.
        between = {_attributes(text).get("position", ""): text.text or "" for text in number}
        for position in sorted((int(key) for key in between if key.isdecimal() and int(key) < 30), reverse=True):
            places = ["#"] * (position + 1 - sum(place in "0#" for place in places)) + places
            places.insert(len(places) - position, _quoted(between[str(position)]))
    decimals = min(counts.get("min-decimal-places", counts.get("decimal-places", 0)), 30)
    thousands = (len(str(counts.get("display-factor", 1))) - 1) // 3
    return "".join(places) + ("." + "0" * decimals if decimals else "") + "," * thousands


def _quoted(text: str) -> str:
    return '"' + text.replace('"', "") + '"'


def _is_struck(properties: dict[str, str]) -> bool:
    lines = {properties.get("text-line-through-style"), properties.get("text-line-through-type")} - {None}
    return bool(lines) and "none" not in lines


def _attributes(element: Element) -> dict[str, str]:
    return {_local(key): value for key, value in element.items()}


def _local(name: str) -> str:
    return name.rpartition("}")[2]
