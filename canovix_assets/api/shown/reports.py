"""Quality reports without a word of the columns that the config drops or does not declare."""

import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import unquote, urlsplit

from canovix_assets.api.service import Service
from canovix_assets.phrases import counted
from canovix_assets.store import catalog
from canovix_assets.store.entries import Run, StoredDataset
from canovix_assets.store.home import Home

_OFFERED_HEADER = re.compile(r" The nearest header is .*?add it to the column's `source`\.")
_UNDECLARED = re.compile(r"The column .* is not declared")
#: A refusal quotes what it saw, and in a file that could not be read no one knows which column that is from.
_QUOTED = re.compile(r"""(?<![Ss]heet )(?<!sheet: )(?<![\w'"])('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|“[^”]*”)(?!\w)""")


def dropped_names(stored: StoredDataset) -> set[str]:
    return {column["name"] for column in stored.settings.get("columns", ()) if column.get("personal") == "drop"}


def shown_report(service: Service, stored: StoredDataset, run: Run | None) -> dict[str, Any]:
    if run is None:
        return catalog.unmeasured_report()
    home = service.home
    report, dropped = catalog.report(home, run), dropped_names(stored)
    drift = report.get("drift", {})
    undeclared = len(drift.get("new_columns", ()))
    warnings = [_unquoted(stored, warning) for warning in report["warnings"] if not _UNDECLARED.match(warning)]
    if undeclared:
        warnings.append(f"The file has {counted(undeclared, 'column')} that the config does not declare or serve.")
    reasons = [_unquoted(stored, reason) if run.status == "refused" else reason for reason in report["gate"]["reasons"]]
    ingestion = report["ingestion"]
    return report | {
        "columns": {name: entry for name, entry in report["columns"].items() if name not in dropped},
        "control_totals": [total for total in report["control_totals"] if total["column"] not in dropped],
        "drift": {
            "undeclared_columns": undeclared,
            "vanished": {name: gone for name, gone in drift.get("vanished", {}).items() if name not in dropped},
        },
        "gate": report["gate"] | {"reasons": _without(dropped, reasons, home)},
        "warnings": _without(dropped, warnings, home),
        "files": [_file(stored, file) for file in report["files"]],
        "ingestion": ingestion and ingestion | {"source_url": shown_url(service, stored, ingestion["source_url"])},
    }


def shown_url(service: Service, stored: StoredDataset, url: str) -> str:
    """A config's own URL may carry a password or a token. The portal's are public."""
    parts = urlsplit(url)
    if parts.scheme == "file" and service.is_public:
        return unquote(url.rpartition("/")[2])  # The server's folders are not for everyone to see.
    if not parts.netloc:
        return url
    query = parts.query if stored.config.source.is_portal else ""
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query=query).geturl()


def _file(stored: StoredDataset, file: dict[str, Any]) -> dict[str, Any]:
    skipped = [left | {"reason": _unquoted(stored, left["reason"])} for left in file.get("skipped", ())]
    return file | {"skipped": skipped}


def without_cells(sentence: str) -> str:
    return _QUOTED.sub("'…'", sentence)


def _unquoted(stored: StoredDataset, sentence: str) -> str:
    return without_cells(sentence) if stored.settings.get("columns") else sentence


def _without(dropped: set[str], sentences: Iterable[str], home: Home) -> list[str]:
    withheld = "A check fails on a column that is withheld; `canovix quality` says which."
    plain = (_OFFERED_HEADER.sub("", sentence).replace(str(home.path), "CANOVIX_HOME") for sentence in sentences)
    return [withheld if dropped & set(re.findall(r"\w+", sentence)) else sentence for sentence in plain]
