"""How a rule for one value is applied to an array of them."""

from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc

#: Answers that a lookup keeps between blocks: enough for every place in the country, in flat memory.
REMEMBERED = 1 << 17


def as_text(values: pa.Array) -> pa.Array:
    """Typed values written plainly. A decimal's scale is the column's, so its trailing zeros say nothing."""
    text = values.cast(pa.string())
    if not pa.types.is_decimal(values.type):
        return text
    if values.type.scale > 0:
        text = pc.ascii_rtrim(pc.ascii_rtrim(text, "0"), ".")
    # Arrow writes the smallest decimals with an exponent.
    has_exponent = pc.match_substring(text, "E")
    plain = [f"{value:f}".rstrip("0").rstrip(".") for value in values.filter(has_exponent).to_pylist()]
    return pc.replace_with_mask(text, has_exponent, pa.array(plain)) if plain else text


def each(rule: Callable[[str], str | None], text: pa.Array) -> pa.Array:
    """Apply a rule to each value that is not null."""
    return pa.array([None if value is None else rule(value) for value in text.to_pylist()], pa.string())


def redo(answers: pa.Array, where: pa.Array, rule: Callable[[str], str | None], text: pa.Array) -> pa.Array:
    """Put a slow rule's answers in the few places that a vectorised one could not settle."""
    if not where.true_count:
        return answers
    return pc.replace_with_mask(answers, where, each(rule, text.filter(where)))
