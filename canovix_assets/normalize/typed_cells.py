"""How a workbook's typed cells travel among text cells.

A typed cell is its value written out plainly, behind a mark that tells the rules to keep it as it is. One string
column then serves every container. The marks are Unicode noncharacters, which are reserved for such internal use.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pyarrow as pa

#: Then up to 15 significant digits with a decimal point and no grouping: `1160`, `-1.234`, `1.5e-07`.
NUMBER = "\ufdd0"
#: Then `2023-05-01` or `2023-05-01 09:23:04`.
DATE = "\ufdd1"
#: Then `true` or `false`.
BOOLEAN = "\ufdd2"
#: Then the error as the spreadsheet shows it: `#DIV/0!`.
ERROR = "\ufdd3"

MARKS = NUMBER + DATE + BOOLEAN + ERROR


def as_published(cells: "pa.Array") -> "pa.Array":
    """The cells as a person sees them, without their marks."""
    # Imported here, so that the process that reads a workbook can have the marks without waiting for Arrow.
    import pyarrow.compute as pc

    return pc.utf8_ltrim(cells, MARKS)
