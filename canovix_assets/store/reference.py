"""The `ref` schema: the counties, which ship with Canovix, and the localities, made from the `siruta` dataset."""

import csv
from functools import cache
from pathlib import Path

from sqlalchemy import Connection

from canovix_assets.store import catalog
from canovix_assets.store.entries import StoredDataset
from canovix_assets.store.sql import quote_text
from canovix_assets.store.views import Root, silver_sql

#: Each table, and the dataset that it is made from.
MADE_FROM = {"counties": None, "localities": "siruta"}


def read_siruta(ledger: Connection) -> StoredDataset | None:
    return next(iter(catalog.read_datasets(ledger, ["siruta"])), None)


def views(root: Root, siruta: StoredDataset | None) -> dict[str, str]:
    """The SELECT of each table that can be made, by name."""
    if siruta is None or not siruta.published:
        return {"counties": counties_sql()}
    return {"counties": counties_sql(), "localities": _localities_sql(silver_sql(root, siruta))}


@cache
def counties_sql() -> str:
    header, *rows = csv.reader(Path(__file__).with_name("counties.csv").read_text("utf-8").splitlines())
    values = ", ".join(f"({', '.join(map(quote_text, row))})" for row in rows)
    return f"""SELECT * REPLACE (county_number::BIGINT AS county_number)
        FROM (VALUES {values}) AS counties({", ".join(header)})"""


def _localities_sql(siruta: str) -> str:
    """In SIRUTA, the parent of a locality (level 3) is its commune or town."""
    return f"""WITH places AS ({siruta})
        SELECT locality.siruta, locality.name, uat.siruta AS uat_siruta, uat.name AS uat,
            counties.county_plate, counties.county
        FROM places AS locality
        LEFT JOIN places AS uat ON uat.siruta = locality.parent_siruta
        LEFT JOIN ({counties_sql()}) AS counties ON counties.county_number = locality.county_code::BIGINT
        WHERE locality.level::BIGINT = 3"""
