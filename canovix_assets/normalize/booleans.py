"""Reading a column of yes and no."""

import pyarrow as pa

from canovix_assets.normalize import typed_cells
from canovix_assets.normalize.buffers import from_numbers, present
from canovix_assets.normalize.text import is_one_of

TRUE_WORDS = frozenset({"da", "true", "yes", f"{typed_cells.BOOLEAN}true"})
FALSE_WORDS = frozenset({"nu", "false", "no", f"{typed_cells.BOOLEAN}false"})


def booleans(text: pa.Array) -> pa.Array:
    is_true = is_one_of(text, {*TRUE_WORDS, "1", f"{typed_cells.NUMBER}1"})
    is_false = is_one_of(text, {*FALSE_WORDS, "0", f"{typed_cells.NUMBER}0"})
    return from_numbers(is_true, (is_true | is_false) & present(text), pa.uint8()).cast(pa.bool_())
