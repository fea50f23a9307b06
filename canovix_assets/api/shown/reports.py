"""Quality reports without a word of the columns that the config drops or does not declare."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any
from urllib.parse import unquote, urlsplit

from canovix_assets.api.service import Service
from canovix_assets.phrases import counted
from canovix_assets.store import catalog
from canovix_assets.store.entries import Run, StoredDataset
from canovix_assets.store.home import Home
from canovix_assets.withholding import is_about_undeclared, told, told_refusal


def dropped_names(stored: StoredDataset) -> set[str]:
    return {column["name"] for column in stored.settings.get("columns", ()) if column.get("personal") == "drop"}


def shown_report(service: Service, stored: StoredDataset, run: Run | None) -> dict[str, Any]:
    if run is None:
        return catalog.unmeasured_report()
    home = service.home
    report, dropped = catalog.report(home, run), dropped_names(stored)
    drift, tell = report.get("drift", {}), _teller(stored, run, report)
    undeclared = len(drift.get("new_columns", ()))
    warnings = [tell(warning) for warning in report["warnings"] if not is_about_undeclared(warning)]
    if undeclared:
        warnings.append(f"The file has {counted(undeclared, 'column')} that the config does not declare or serve.")
    ingestion = report["ingestion"]
    return report | {
        "columns": {name: entry for name, entry in report["columns"].items() if name not in dropped},
        "control_totals": [total for total in report["control_totals"] if total["column"] not in dropped],
        "drift": {
            "undeclared_columns": undeclared,
            "vanished": {name: gone for name, gone in drift.get("vanished", {}).items() if name not in dropped},
        },
        "gate": report["gate"] | {"reasons": _without(dropped, map(tell, report["gate"]["reasons"]), home)},
        "warnings": _without(dropped, warnings, home),
        "files": [_file(file, tell) for file in report["files"]],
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


def _file(file: dict[str, Any], tell: Callable[[str], str]) -> dict[str, Any]:
    return file | {"skipped": [left | {"reason": tell(left["reason"])} for left in file.get("skipped", ())]}


def _teller(stored: StoredDataset, run: Run, report: dict[str, Any]) -> Callable[[str], str]:
    if not stored.settings.get("columns"):
        return str  # Every cell is served.
    return told_refusal if run.status == "refused" else partial(told, report=report)


def _without(dropped: set[str], sentences: Iterable[str], home: Home) -> list[str]:
    """A column may have been dropped since the load that these are about."""
    withheld = "A check fails on a column that is withheld; `canovix quality` says which."
    plain = (sentence.replace(str(home.path), "CANOVIX_HOME") for sentence in sentences)
    return [withheld if dropped & set(re.findall(r"\w+", sentence)) else sentence for sentence in plain]
