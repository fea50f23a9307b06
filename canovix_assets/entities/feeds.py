"""What the register is made from: the published releases of datasets with an `entity` block, as they arrived."""

from dataclasses import dataclass

from canovix_assets.digests import digest
from canovix_assets.store import catalog
from canovix_assets.store.entries import Derived, Run, StoredDataset
from canovix_assets.store.home import Home
from canovix_assets.store.meta import ENTITY_FIELDS

STEP = "register"
#: Raised by any change to matching or to what is stored, so that the register is made again.
REGISTER_VERSION = "5"

FIELDS = ENTITY_FIELDS
CONTACTS = ("phone", "email")


def feeds_register(stored: StoredDataset | None) -> bool:
    return bool(stored and stored.published and stored.settings.get("entity"))


@dataclass(frozen=True)
class Feed:
    """One published release that describes organisations."""

    stored: StoredDataset
    run: Run

    @property
    def place(self) -> list[str]:
        return [self.stored.id, self.run.release]

    @property
    def fingerprint(self) -> str:
        return digest(REGISTER_VERSION, self.run.id, sorted(self.columns.items()))

    @property
    def columns(self) -> dict[str, tuple[str, ...]]:
        """For each field that the config maps, its columns. Contacts and `other_names` can have several."""
        mapped = self.stored.config.entity.model_dump() if self.stored.config.entity else {}
        return {field: (names,) if isinstance(names, str) else names for field, names in mapped.items() if names}


def feeds(home: Home, earlier: Derived | None) -> list[Feed]:
    """Every feed, in the order in which each was first loaded. A corrected or rebuilt release keeps its place."""
    places = {tuple(place): number for number, place in enumerate(earlier.note["places"] if earlier else [])}
    found = [
        Feed(stored, run) for stored in catalog.datasets(home) if feeds_register(stored) for run in stored.published
    ]
    return sorted(found, key=lambda feed: (places.get(tuple(feed.place), len(places)), feed.run.sequence))
