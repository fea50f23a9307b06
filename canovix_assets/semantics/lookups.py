"""The files and datasets that a config's transforms read. Light to import, because every start-up asks."""

import csv
import io
from pathlib import Path

from canovix_assets.config.columns import Column
from canovix_assets.config.table import TableSpec
from canovix_assets.errors import ConfigError, Refused

SIRUTA_DATASET = "siruta"
_ALIAS_FILES = {"county": "counties.csv", "locality": "counties.csv", "manufacturer": "manufacturers.csv"}


def upstream_datasets(spec: TableSpec) -> list[str]:
    """The datasets that this table looks values up in."""
    return [SIRUTA_DATASET] if any(column.canonical == "locality" for column in spec.columns) else []


def data_files(spec: TableSpec, config_folder: Path) -> list[Path]:
    """The label files and alias tables that affect this table's rows."""
    files: list[Path] = []
    for column in spec.columns:
        if isinstance(column.labels, str):
            files.append(_labels_file(column, config_folder))
        elif column.canonical in _ALIAS_FILES:
            files += alias_files(column.canonical, config_folder)
    return list(dict.fromkeys(files))


def label_codes(column: Column, config_folder: Path) -> list[str]:
    """The codes that a column with `labels` knows. They are values of its `from` column, even if they look null."""
    return list(read_labels(column, config_folder))


def read_labels(column: Column, config_folder: Path) -> dict[str, str]:
    """A column's labels by code, from its config or from the file that the config names."""
    if not isinstance(column.labels, str):
        return dict(column.labels or {})
    path, labels = _labels_file(column, config_folder), dict[str, str]()
    # A header needs no telling apart: it is a code that no row uses.
    for code, label, *_ in (row for row in _read_rows(path) if len(row) > 1 and row[0] and row[1]):
        if labels.setdefault(code, label) != label:
            raise ConfigError(f"{path} gives the code {code!r} two labels, {labels[code]!r} and {label!r}. Keep one.")
    if not labels:
        raise ConfigError(f"{path} holds no labels. Each line needs a code and then its label, such as `1,urban`.")
    return labels


def alias_files(canonical: str, config_folder: Path) -> list[Path]:
    """The shipped table, then the user's additions if there are any."""
    additions = config_folder / f"_{_ALIAS_FILES[canonical]}"
    return [Path(__file__).with_name(_ALIAS_FILES[canonical]), *([additions] if additions.is_file() else [])]


def read_aliases(canonical: str, config_folder: Path) -> list[list[str]]:
    """Rows of a name and its other spellings. Where two rows claim a spelling, the later one wins."""
    shipped, *additions = alias_files(canonical, config_folder)
    rows = list(csv.reader(shipped.read_text("utf-8").splitlines()))
    rows += [row for path in additions for row in _read_rows(path)]
    return [[cell for cell in row if cell] for row in rows if row and row[0] and not row[0].startswith("#")]


def _labels_file(column: Column, config_folder: Path) -> Path:
    path = config_folder / str(column.labels)
    if not path.is_file():
        raise ConfigError(f"The labels of {column.name!r} are not at {path}. Give a CSV file beside the config.")
    return path


def _read_rows(path: Path) -> list[list[str]]:
    """The rows of a small CSV file of the user's, in any of the usual encodings and delimiters."""
    from canovix_assets.reading.dialect import detect_encoding

    try:
        text = path.read_text(detect_encoding(path))
        readings = [list(csv.reader(io.StringIO(text), delimiter=mark)) for mark in "\t;,|"]
    except (OSError, UnicodeError, csv.Error, Refused) as fault:
        raise ConfigError(f"{path} must be a CSV file, best in UTF-8, and cannot be read: {fault}") from None
    rows = max(readings, key=lambda rows: sum(len(row) > 1 for row in rows))
    return [[" ".join(cell.split()) for cell in row] for row in rows]


def county_names() -> dict[str, str]:
    """Each county's name by its plate code, as shipped."""
    names: dict[str, str] = {}
    for code, name, *_ in read_aliases("county", Path(__file__).parent):
        names.setdefault(code, name)
    return names
