"""Made-up files in the shapes that the portal publishes, with its kinds of mess."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl

Random = np.random.Generator
WORDS = ["Alfa", "Construct", "Agro", "Trans", "Mureş", "Bistriţa", "Servicii", "Pădure"]
WORDS += ["Grup", "Lemn", "Impex", "Argeş", "Târgu", "Vest", "Nord", "Prod"]
NULLS = ["", "-", "N/A", "n/a", "NULL"]
CHUNK = 250_000


@dataclass(frozen=True)
class Shape:
    #: Each column's name, type and maker. A maker takes the generator and the rows' numbers.
    columns: list[tuple[str, str, Callable[[Random, np.ndarray], pl.Series]]]
    delimiter: str
    encoding: str = "utf-8"
    key: list[str] = field(default_factory=list)
    #: The share of cells that have stray spaces, of those that are null tokens, and a tenth of it that are nonsense.
    mess: float = 0.01
    quoted: bool = False
    files: int = 1
    workbook: bool = False
    #: Scales the number of rows asked for, so that every shape is of a like size.
    share: float = 1


def among(distinct: int, words: int = 2) -> Callable[[Random, np.ndarray], pl.Series]:
    pool = np.random.default_rng(distinct)
    values = pl.Series([" ".join([*pool.choice(WORDS, words - 1), f"V{index}"]) for index in range(distinct)])
    return lambda random, rows: values.gather((distinct * random.random(len(rows)) ** 3).astype(int))


def unique(prefix: str) -> Callable[[Random, np.ndarray], pl.Series]:
    # A few firms are called Total, and must be told from total rows.
    words = pl.Series([*WORDS * 30, "Total"])
    return lambda random, rows: (
        prefix
        + words.gather(random.integers(0, len(words), len(rows)))
        + " "
        + pl.Series(random.integers(0, 10**7, len(rows))).cast(str)
    )


def identifier(random: Random, rows: np.ndarray) -> pl.Series:
    """Unique but for one row in two thousand, and in no order."""
    rows = np.where(random.random(len(rows)) < 0.0005, rows // 2, rows)
    return pl.Series(rows * 48_271 % 99_999_989 + 10).cast(str)


def whole(digits: float, negative: float = 0) -> Callable[[Random, np.ndarray], pl.Series]:
    def make(random: Random, rows: np.ndarray) -> pl.Series:
        signs = np.where(random.random(len(rows)) < negative, -1, 1)
        return pl.Series((10 ** (digits * random.random(len(rows)))).astype(int) * signs).cast(str)

    return make


def amount(random: Random, rows: np.ndarray) -> pl.Series:
    """Such as 1.234,5."""
    units = whole(3.6)(random, rows).str.replace(r"^(\d+)(\d{3})$", "${1}.${2}")
    return units + "," + pl.Series(random.integers(0, 10, len(rows))).cast(str)


def day(random: Random, rows: np.ndarray) -> pl.Series:
    return pl.Series(random.integers(7_300, 20_000, len(rows)), dtype=pl.Int32).cast(pl.Date).dt.strftime("%d.%m.%Y")


REGISTRY = [
    ("judet", "text", among(42, 1)),
    ("localitate", "text", among(3_000)),
    ("categorie", "text", among(18)),
    ("clasa", "text", among(12, 1)),
    ("marca", "text", among(900, 1)),
    ("model", "text", among(9_000)),
    ("combustibil", "text", among(9, 1)),
    ("an", "integer", lambda random, rows: pl.Series(random.integers(1980, 2026, len(rows))).cast(str)),
    ("inmatriculat", "date", day),
    ("masa", "decimal", amount),
    ("vehicule", "integer", whole(2.5)),
]
COMPANIES = [
    ("denumire", "text", unique("SC ")),
    ("cui", "integer", identifier),
    ("inmatriculare", "text", unique("J")),
    ("data", "date", day),
    ("euid", "text", unique("RO")),
    ("forma", "text", among(12, 1)),
    ("judet", "text", among(42, 1)),
    ("localitate", "text", among(9_000)),
    ("strada", "text", unique("Str. ")),
    ("numar", "text", whole(2.5)),
    ("cod_postal", "text", whole(6)),
]
BALANCES = [
    ("cui", "integer", identifier),
    ("caen", "integer", whole(4)),
    *((f"i{number}", "integer", whole(7, negative=0.1 if number % 4 == 0 else 0)) for number in range(1, 21)),
]
WIDE = [(f"{name}_{copy}", kind, make) for copy in range(30) for name, kind, make in REGISTRY[1:]]

TUNED = {
    "registry": Shape(REGISTRY, ";", encoding="cp1250"),
    "companies": Shape(COMPANIES, "^", key=["cui"]),
    "balances": Shape(BALANCES, ",", key=["cui"]),
}
UNTUNED = {
    "quoted": Shape(COMPANIES, ",", key=["cui"], quoted=True),
    "wide": Shape(WIDE, ";", share=1 / 30),
    "dirty": Shape(REGISTRY, ";", mess=0.2),
    "small_files": Shape(REGISTRY, ";", files=1_000, share=1 / 6),
    "workbook": Shape(REGISTRY, ";", workbook=True, share=1 / 15),
}
SHAPES = TUNED | UNTUNED


def messy(values: pl.Series, kind: str, share: float, random: Random) -> pl.Series:
    luck = pl.Series(random.random(len(values)))
    nulls = pl.Series(NULLS).gather(random.integers(0, len(NULLS), len(values)))
    spaced = " " + values.str.replace(" ", "\xa0 ") + " "
    nonsense = {"text": values, "date": pl.lit("31.02.2023")}.get(kind, pl.lit("12.34.5"))
    choice = pl.when(luck < share).then(spaced).when(luck < 2 * share).then(nulls)
    return pl.select(choice.when(luck < 2.1 * share).then(nonsense).otherwise(values)).to_series()


def rows_of(shape: Shape, first: int, count: int) -> pl.DataFrame:
    random, numbers = np.random.default_rng(first), np.arange(first, first + count)
    is_padding = pl.Series(random.random(count) < shape.mess / 10)
    cells = {}
    for name, kind, make in shape.columns:
        # The first column and the key are required, and a real file seldom lacks them.
        is_required = name in (shape.columns[0][0], *shape.key)
        cells[name] = messy(make(random, numbers), kind, shape.mess / (10 if is_required else 1), random)
    return pl.DataFrame({name: values.set(is_padding, "") for name, values in cells.items()})


def write(shape: Shape, rows: int, folder: Path) -> None:
    """The files, in `folder/data`, and a config for them. Being JSON, the hand-written scripts can read it too."""
    (folder / "data").mkdir(parents=True)
    each = int(rows * shape.share) // shape.files
    for index in range(shape.files):
        path = folder / "data" / f"part-{index:04}x.csv"
        if shape.workbook:
            rows_of(shape, 0, each).write_excel(path.with_suffix(".xlsx"), autofilter=False)
            continue
        with path.open("wb") as file:
            for start in range(0, each, CHUNK):
                chunk = rows_of(shape, index * each + start, min(CHUNK, each - start))
                quoting = "always" if shape.quoted else "never"
                text = chunk.write_csv(separator=shape.delimiter, quote_style=quoting, include_header=not start)
                file.write(text.encode(shape.encoding))
    required = (shape.columns[0][0], *shape.key)
    config = {
        "source": {"path": "data/*"},
        "columns": [{"name": name, "type": kind, "required": name in required} for name, kind, _ in shape.columns],
        "key": shape.key,
    }
    (folder / "bench.yaml").write_text(json.dumps(config))
    (folder / "dialect.json").write_text(json.dumps({"delimiter": shape.delimiter, "encoding": shape.encoding}))
