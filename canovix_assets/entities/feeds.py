"""What the register is made from: the published releases of datasets with an `entity` block, as they arrived."""

from dataclasses import dataclass

from canovix_assets.digests import fingerprint
from canovix_assets.store import catalog
from canovix_assets.store.entries import Derived, Run, StoredDataset
from canovix_assets.store.home import Home
from canovix_assets.store.meta import ENTITY_FIELDS

STEP = "register"
#: Raised by any change to matching or to what is stored, so that the register is made again.
REGISTER_VERSION = "6"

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
        return fingerprint(REGISTER_VERSION, self.run.id, sorted(self.columns.items()))

    @property
    def columns(self) -> dict[str, tuple[str, ...]]:
        """For each field that the config maps, its columns. Contacts and `other_names` can have several."""
        entity = self.stored.config.entity
        columns = {}
        for field, names in (entity.model_dump() if entity else {}).items():
            if names:
                columns[field] = (names,) if isinstance(names, str) else names
        return columns


def feeds(home: Home, earlier: Derived | None) -> list[Feed]:
    """Every feed, in the order in which each was first loaded. A corrected or rebuilt release keeps its place."""
    earlier_order = earlier.note["places"] if earlier else []
    places = {tuple(place): number for number, place in enumerate(earlier_order)}
    found = []
    for stored in catalog.datasets(home):
        if feeds_register(stored):
            found += [Feed(stored, run) for run in stored.published]
    return sorted(found, key=lambda feed: (places.get(tuple(feed.place), len(places)), feed.run.sequence))
