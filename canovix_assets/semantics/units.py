"""Exact conversion between scales (`mii lei` to `lei`) and between physical units."""

import re
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from functools import cache
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from canovix_assets.config.columns import Conversion
from canovix_assets.errors import ConfigError, Refused
from canovix_assets.normalize import typed_cells
from canovix_assets.normalize.names import fold
from canovix_assets.problems import ProblemKind
from canovix_assets.semantics.values import as_text, each

NO_PRINTED_UNIT = ProblemKind(
    "no_printed_unit", "{column} cannot be converted, because the file prints no unit. Give `convert` a `from`."
)

#: Where a result has no last digit (minutes to hours), it is rounded to this many places.
PLACES = 15

_SCALES = {
    word: 10**power
    for power, words in {
        2: "sute hundred hundreds",
        3: "mii mie thousand thousands",
        6: "mil milion milioane million millions",
        9: "mld miliard miliarde billion billions",
    }.items()
    for word in words.split()
}
#: Romanian names, and the words that the units library would read as something else: its `ton` is 907 kg.
_UNITS = {
    word: unit
    for unit, words in {
        "lei": "lei leu ron",
        "euro": "euro eur €",
        "usd": "usd dolari $",
        "metric_ton": "tone tona to ton tons",
        "kilogram": "kilograme",
        "gram": "grame",
        "hectare": "hectare hectar",
        "are": "ari",
        "meter": "metri",
        "kilometer": "kilometri",
        "meter ** 2": "mp m2",
        "kilometer ** 2": "kmp km2",
        "meter ** 3": "mc m3",
        "liter": "litri",
        "hectoliter": "hectolitri",
        "hour": "ore",
        "day": "zile",
        "year": "ani",
        "": "unitati units",
    }.items()
    for word in words.split()
}
_PARTS_OF_A_LEU = {"bani": Fraction(1, 100), "rol": Fraction(1, 10_000), "lei vechi": Fraction(1, 10_000)}
_CURRENCIES = {"lei", "euro", "usd"}
_RATIOS = {"%", "‰", "percent", "permille", "ppm", "fraction"}
_WAYS_OUT = "Use two scales of one thing (`mii lei`, `lei`) or two units of one kind (`t`, `kg`)."


def converter(name: str, conversion: Conversion) -> Callable[[pa.Array], pa.Array]:
    """The function that converts a numeric column. It gives typed numbers, which the usual rules then cast."""
    if conversion.from_ is None:
        raise Refused(NO_PRINTED_UNIT(column=name))
    factor, offset = _factor_and_offset(name, conversion.from_, conversion.to)

    def convert(values: pa.Array) -> pa.Array:
        if not (pa.types.is_integer(values.type) or pa.types.is_decimal(values.type)):
            raise ConfigError(f"{name!r} converts a column that is not a number. Give that column `type: decimal`.")
        if not offset and Fraction(_written(factor)) == factor:
            results = _multiplied(values, _written(factor))
        else:
            results = each(lambda value: _written(Fraction(value) * factor + offset), as_text(values))
        return pc.binary_join_element_wise(typed_cells.NUMBER, results, "")

    return convert


def are_different_amounts(one: str, other: str) -> bool:
    """Whether two units are known to differ: as scales of one thing, or as currencies. Any other words may agree."""
    (scale, unit), (other_scale, other_unit) = _read(one), _read(other)
    if fold(unit) == fold(other_unit):
        return scale != other_scale
    return {unit, other_unit} <= _CURRENCIES


def dimension_of(word: str) -> str | None:
    """What a unit measures, such as `[mass]` for `mii tone`. None for a word that is no unit."""
    unit = _read(word)[1]
    if unit in _CURRENCIES:
        return f"[{unit}]"
    if unit in _RATIOS:
        return "[ratio]"
    try:
        powers = _registry().get_dimensionality(unit)
    # The library's parser raises whatever Python's own tokenizer and arithmetic do.
    except Exception:
        return None
    return " ".join(base if power == 1 else f"{base}^{power}" for base, power in sorted(powers.items())) or None


def _multiplied(values: pa.Array, factor: str) -> pa.Array:
    scale = values.type.scale if pa.types.is_decimal(values.type) else 0
    exact = pa.array([factor]).cast(pa.decimal256(37, len(factor.partition(".")[2])))[0]
    return as_text(pc.multiply(values.cast(pa.decimal256(38, scale)), exact))


def _written(number: Fraction) -> str:
    """Every digit, if the number has a last one."""
    places = next((places for places in range(38) if 10**places % number.denominator == 0), PLACES)
    text = f"{Decimal(f'{round(number * 10**places)}e-{places}'):f}"
    return text.rstrip("0").rstrip(".") if places else text


def _factor_and_offset(name: str, source: str, target: str) -> tuple[Fraction, Fraction]:
    """The conversion as `value * factor + offset`. Only temperatures have an offset."""
    (from_scale, from_unit), (to_scale, to_unit) = _read(source), _read(target)
    if fold(from_unit) == fold(to_unit) and (from_unit == to_unit or len(from_unit) > 4):
        return from_scale / to_scale, Fraction(0)
    cannot = f"{name!r} cannot convert {source!r} to {target!r}"
    if {from_unit, to_unit} <= _CURRENCIES:
        raise ConfigError(f"{cannot}: exchange rates change by the day. Join a table of rates in SQL.")
    if unknown := [text for text in (source, target) if dimension_of(text) is None]:
        raise ConfigError(f"{cannot}: {unknown[0]!r} is not a physical unit. {_WAYS_OUT}")
    if (kind := dimension_of(source)) != (other_kind := dimension_of(target)):
        raise ConfigError(f"{cannot}: one is {kind} and the other {other_kind}. {_WAYS_OUT}")
    zero, one = (Fraction(_registry().Quantity(Fraction(n), from_unit).to(to_unit).magnitude) for n in (0, 1))
    return (one - zero) * from_scale / to_scale, zero / to_scale


def _read(text: str) -> tuple[Fraction, str]:
    """A unit's scale and its name in the units library: `mii de tone` is 1000 of `metric_ton`."""
    scale, words = Fraction(1), re.sub(r"\.(?!\d)", " ", text).split()
    while words and (fold(words[0]) in _SCALES or fold(words[0]) in ("de", "of")):
        scale *= _SCALES.get(fold(words.pop(0)), 1)
    unit = " ".join(words)
    if fold(unit) in _PARTS_OF_A_LEU:
        return scale * _PARTS_OF_A_LEU[fold(unit)], "lei"
    return scale, _UNITS.get(fold(unit), unit)


@cache
def _registry() -> Any:
    import pint

    registry: Any = pint.UnitRegistry(non_int_type=Fraction)
    registry.define("fraction = []")
    return registry
