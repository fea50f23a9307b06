"""Citations: the runs that a published link shows. `prune` keeps them, so the link opens the same figures for good."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256

from sqlalchemy import Connection, select

from canovix_assets.errors import Refused
from canovix_assets.store import catalog, schema, state
from canovix_assets.store.entries import Run
from canovix_assets.store.home import Home

_KEY_PREFIX = "citation "
_ID_LETTERS = 16


@dataclass(frozen=True)
class Citation:
    id: str
    #: Oldest release first.
    run_ids: list[str]
    #: Where the releases overlap, the key of which only the newest row was shown.
    key: list[str]


def cite(home: Home, runs: Sequence[Run], key: Sequence[str] = ()) -> Citation:
    """Keep these runs of one dataset. The same runs give the same citation, so citing cannot fill the ledger."""
    run_ids = [run.id for run in runs]
    entry = {"runs": run_ids, "key": list(key)}
    citation_id = sha256(json.dumps(entry).encode()).hexdigest()[:_ID_LETTERS]
    with home.write() as ledger:
        if len(catalog.read_runs(ledger, schema.runs.c.id.in_(run_ids), schema.runs.c.pruned.is_(False))) < len(runs):
            raise Refused("These figures have just been replaced. Reload the page, and cite the new ones.")
        state.put(ledger, _KEY_PREFIX + citation_id, entry, runs[0].dataset_id)
    return Citation(citation_id, run_ids, list(key))


def find_citation(home: Home, dataset_id: str, citation_id: str) -> Citation | None:
    if not citation_id.isalnum():
        return None
    with home.read() as ledger:
        entry = state.get(ledger, _KEY_PREFIX + citation_id, dataset_id)
    return Citation(citation_id, entry["runs"], entry["key"]) if entry else None


def cited_run_ids(ledger: Connection) -> set[str]:
    """The runs that any citation shows."""
    entries = ledger.scalars(select(schema.state.c.value).where(schema.state.c.key.startswith(_KEY_PREFIX)))
    return {run_id for entry in entries for run_id in json.loads(entry)["runs"]}
