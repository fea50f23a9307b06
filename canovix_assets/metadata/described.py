"""What both metadata documents say about a dataset, gathered once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlsplit

from canovix_assets.config.columns import Column, ColumnType
from canovix_assets.config.dataset import Dataset
from canovix_assets.errors import Refused
from canovix_assets.findings.analysis import Analysis
from canovix_assets.findings.stored import read_findings
from canovix_assets.semantics.personal import mask_text
from canovix_assets.settings import Settings
from canovix_assets.store import catalog
from canovix_assets.store.entries import Run, StoredDataset
from canovix_assets.store.home import Home
from canovix_assets.store.views import merged_columns

RELEASE = Column.model_construct(name="_release", description="The release that the row belongs to.", required=True)


@dataclass(frozen=True)
class Described:
    config: Dataset
    title: str
    description: str
    publisher: str | None
    #: The licences of the served releases, the newest release's first.
    licences: Sequence[str]
    #: The dataset's page: in the catalogue if a server is describing it, and otherwise at its source.
    page_url: str | None
    #: The served runs, oldest first.
    runs: Sequence[Run]
    #: The served columns: as declared, with the types and units that the load settled.
    columns: Sequence[Column]
    key: tuple[str, ...]
    #: The name and address of each file of the newest release. A local file has no address to publish.
    sources: Mapping[str, str | None]
    analysis: Analysis
    #: Where the rows are, as Parquet: a URL, or a path relative to the document.
    data_url: str
    #: Known for a written file, and not for a server's export, which changes with each load.
    checksum: str | None = None


def describe(home: Home, dataset: Dataset | str, data_url: str | None = None, page_url: str | None = None) -> Described:
    """Gather the facts about a dataset's served rows, which are to be found at `data_url`."""
    stored = catalog.dataset(home, dataset if isinstance(dataset, str) else dataset.id)
    if not stored.served:
        raise Refused(f"{stored.id} has no published load to describe; `canovix quality {stored.id}` says why.")
    config, files = stored.config, catalog.source_files(home, stored.served[-1].file_ids)
    declared = {column.name: column for column in config.columns}
    columns = [_served(column, declared.get(column["name"])) for column in merged_columns(stored.served)]
    is_series = stored.kind == "series"
    # A caption is text from outside the served columns, and a file with personal data may have some there too.
    drops_columns = any(column.personal == "drop" for column in config.columns)
    caption = None if drops_columns else catalog.report(home, stored.served[-1]).get("title")
    return Described(
        config=config,
        title=stored.title,
        description=config.description or caption or stored.title,
        publisher=stored.publisher,
        licences=stored.licences,
        page_url=page_url or _source_page(stored),
        runs=stored.served,
        columns=[*columns, RELEASE] if is_series or stored.kind == "append" else columns,
        key=(*stored.key, RELEASE.name) if stored.key and is_series else stored.key,
        sources={mask_text(file.name, home.secret): _public_url(stored, file.url) for file in files},
        analysis=read_findings(home, stored.id).public(),
        data_url=data_url or f"{stored.id}.parquet",
    )


def _source_page(stored: StoredDataset) -> str | None:
    """Where a person finds the dataset at its publisher, if that address is public."""
    source, package = stored.config.source, stored.release(stored.served[-1].release).package
    if source.is_portal and package:
        portal = urlsplit(Settings.from_environment().with_portal(source.portal).portal_url)
        return f"{portal.scheme}://{portal.netloc.rpartition('@')[2]}{portal.path}/dataset/{quote(package)}"
    return source.page if source.has_public_links else None


def _served(column: Mapping[str, Any], declared: Column | None) -> Column:
    """The declared column, with the type and the unit that its loads settled."""
    settled = {"type": ColumnType(column["type"]), "unit": column["unit"]}
    return (declared or Column(name=column["name"])).model_copy(update=settled)


def _public_url(stored: StoredDataset, url: str) -> str | None:
    """The file's address, unless it is local, or is a config's own URL that may carry a password or a token."""
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https"):
        return None
    return url if stored.config.source.has_public_links or not (parts.username or parts.query) else None


def explained(column: Column) -> str | None:
    """The column's description with its unit, for which neither standard has a key."""
    return " ".join(filter(None, (column.description, column.unit and f"Unit: {column.unit}."))) or None


def without_gaps(document: Mapping[str, Any]) -> dict[str, Any]:
    """The document without the keys that have nothing to say."""
    return {key: value for key, value in document.items() if value not in (None, [], {})}
