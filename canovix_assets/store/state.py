"""Small JSON values in the ledger, each for one dataset or for the whole home."""

import json
from typing import Any

from sqlalchemy import Connection, select

from canovix_assets.store.schema import datasets, state


def get(connection: Connection, key: str, dataset_id: str = "") -> Any:
    text = connection.scalar(select(state.c.value).filter_by(dataset_id=dataset_id, key=key))
    return None if text is None else json.loads(text)


def get_all(connection: Connection, dataset_id: str) -> dict[str, Any]:
    rows = connection.execute(select(state.c.key, state.c.value).filter_by(dataset_id=dataset_id))
    return {key: json.loads(text) for key, text in rows}


def put(connection: Connection, key: str, value: object, dataset_id: str = "") -> None:
    text = json.dumps(value)
    if not connection.execute(state.update().filter_by(dataset_id=dataset_id, key=key), {"value": text}).rowcount:
        connection.execute(state.insert(), {"dataset_id": dataset_id, "key": key, "value": text})


def revision(connection: Connection) -> int:
    """The last number given out. It rises whenever anything is published."""
    return int(get(connection, "revision") or 0)


def next_number(connection: Connection) -> int:
    number = revision(connection) + 1
    put(connection, "revision", number)
    return number


def touch(connection: Connection, dataset_id: str) -> int:
    """Mark a dataset as changed, for caches and for `warehouse.duckdb`."""
    number = next_number(connection)
    connection.execute(datasets.update().filter_by(id=dataset_id), {"revision": number})
    return number
