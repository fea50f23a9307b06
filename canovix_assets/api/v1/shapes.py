"""The shapes of the answers, for the OpenAPI description."""

from datetime import datetime
from typing import Annotated, Any, Generic, Literal, NotRequired, TypeVar

from pydantic import Field
from typing_extensions import TypedDict

Item = TypeVar("Item")
Row = dict[str, Any]


class Problem(TypedDict):
    type: str
    title: str
    status: int
    detail: str
    parameter: NotRequired[str]


class Page(TypedDict, Generic[Item]):
    data: list[Item]
    next: Annotated[str | None, Field(description="The `cursor` of the next page, or null on the last.")]
    total: int


class Groups(TypedDict):
    data: list[Row]
    next: str | None
    total: int
    releases: Annotated[list[str], Field(description="The releases whose rows were counted, oldest first.")]


class Summary(TypedDict):
    id: str
    title: str
    description: str | None
    publisher: str | None
    licence: str | None
    kind: Literal["single", "snapshot", "series", "append"]
    status: Literal["ok", "accepted", "stale", "failed", "empty"]
    release: str | None
    rows: int | None
    loaded_at: datetime | None


class Column(TypedDict):
    name: str
    type: Literal["text", "integer", "decimal", "date", "timestamp", "boolean"]
    source: Annotated[str | None, Field(description="The header as published.")]
    scale: int | None
    unit: str | None
    description: str | None
    derived_from: str | None


class Release(TypedDict):
    release: str
    status: Annotated[Literal["published", "failed", "refused", "archived"], Field(description="Of its latest load.")]
    run_id: str | None
    rows: int | None
    partial: bool
    loaded_at: datetime | None
    licence: str | None
    files: list[Row]


class Dataset(Summary):
    key: list[str]
    schema: list[Column]
    releases: list[Release]
    latest_ingestion: Row | None


class Report(TypedDict):
    measured: bool
    source_rows: int | None
    rows_served: int | None
    rows_rejected: int | None
    rows_set_aside: int | None
    padding_rows_dropped: int | None
    values_repaired: int | None
    null_tokens_converted: int | None
    columns: dict[str, Row]
    reasons: dict[str, int]
    control_totals: list[Row]
    gate: Row
    warnings: list[str]
    files: list[Row]
    ingestion: Row | None


class Quarantined(TypedDict):
    reason_codes: list[str]
    reasons: list[dict[str, str | None]]
    raw_payload: Annotated[dict[str, str] | None, Field(description="Null where it could show a withheld column.")]
    why: Annotated[str | None, Field(description="For a total or a part: which rows it adds up, or is part of.")]


class TracedField(TypedDict):
    name: str
    value: Any
    raw_value: str | None
    header: str | None
    rules: list[str]


class Provenance(TypedDict):
    source: Row
    fields: list[TracedField]


class Findings(TypedDict):
    analysed: bool
    reason: NotRequired[str]
    summary: NotRequired[str]
    findings: NotRequired[list[Row]]


class Queued(TypedDict):
    package: str
    resource: str
    reason: str
    command: str


class Change(TypedDict, total=False):
    record_key: str | None
    kind: Literal["added", "changed", "removed"]
    field: str | None
    old_value: str | None
    new_value: str | None


class Entity(TypedDict):
    entity_id: str
    name: str | None
    cui: str | None
    domain: str | None
    county: str | None
    merged_into: Annotated[str | None, Field(description="For a duplicate, the organisation that it became part of.")]


class Profile(Entity, total=False):
    other_names: list[str]
    contacts: list[Row]
    provenance: list[Row]
    datasets: list[Row]
