"""What the author of a hand-written script knows about the files, and the cleaning that each script must do.

Usage of each script: python with_X.py FOLDER OUT

They tidy spaces, turn null tokens into nulls, read numbers and dates strictly, drop empty rows, and put rows that lack
a required value or repeat the key in a second file. Unlike Canovix they are told the dialect and each column's
convention, and they archive nothing, count nothing and do not wait for the disk.
"""

import json
import sys
from pathlib import Path

FOLDER, OUT = Path(sys.argv[1]), Path(sys.argv[2])
CONFIG = json.loads((FOLDER / "bench.yaml").read_text())
DIALECT = json.loads((FOLDER / "dialect.json").read_text())
FILES = sorted((FOLDER / "data").iterdir())
IS_WORKBOOK = FILES[0].suffix == ".xlsx"
TYPES = {column["name"]: column["type"] for column in CONFIG["columns"]}
REQUIRED = [column["name"] for column in CONFIG["columns"] if column["required"]]
KEY = CONFIG["key"]

_TOKENS = ["", "-", "–", ".", "n/a", "na", "n.a.", "null", "nan", "nedisponibil"]
#: Spelled out in each case, which is quicker than lowering every cell.
NULL_TOKENS = sorted({spell(token) for token in _TOKENS for spell in (str.lower, str.upper, str.title)} | {"NaN"})
ODD_SPACES = "[ \t\r\n\xa0\u2009\u202f]{2,}|[\t\r\n\xa0\u2009\u202f]"
INTEGER = r"^[-+]?(?:\d+|\d{1,3}(?:\.\d{3})+)$"
DECIMAL = r"^[-+]?(?:\d+|\d{1,3}(?:\.\d{3})+)(?:,\d+)?$"


def utf8_files() -> list[Path]:
    if DIALECT["encoding"] == "utf-8":
        return FILES
    with FILES[0].open("rb") as source, (OUT / "utf8.csv").open("wb") as copy:
        while chunk := source.read(1 << 20):
            copy.write(chunk.decode(DIALECT["encoding"]).encode())
    return [OUT / "utf8.csv"]
