"""Bringing the register up to date with what is published. Light to import, because every load asks."""

from canovix_assets import digests
from canovix_assets.entities.feeds import STEP, Feed, feeds, feeds_register
from canovix_assets.store import catalog, decisions, derived
from canovix_assets.store.entries import Derived
from canovix_assets.store.home import Home


def update(home: Home, dataset_id: str = "", force: bool = False) -> Derived | None:
    """Build the register if it is out of date. Quick for a dataset that does not feed it. `force` reuses nothing."""
    built = derived.current(home, STEP)
    stored = catalog.find_dataset(home, dataset_id) if dataset_id else None
    if stored and not feeds_register(stored) and not (built and dataset_id in dict(built.note["places"])):
        return built
    # A rebuild asks once for each dataset, after it has redone them all. The first time is enough.
    force = force and not (built and stored and built.sequence > stored.revision)
    # A current register needs no lock, so a read-only home can be asked. A removal waits for any build under way.
    is_current = _fingerprint(feeds(home, built), decisions.standing(home)) == (built and built.fingerprint)
    if is_current and not force and (stored or not dataset_id):
        return built
    with home.lock(STEP):
        return _update(home, force)


def _update(home: Home, force: bool) -> Derived | None:
    built = derived.current(home, STEP)
    sources, standing = feeds(home, built), decisions.standing(home)
    if (fingerprint := _fingerprint(sources, standing)) is None:
        derived.withdraw(home, STEP)
        return None
    if built and built.fingerprint == fingerprint and not force:
        return built
    from canovix_assets.entities.building import build

    return build(home, sources, standing, fingerprint, None if force else built)


def _fingerprint(sources: list[Feed], standing: list[decisions.Decision]) -> str | None:
    """What the register is made from, or None if nothing feeds it."""
    if not sources:
        return None
    return digests.fingerprint([feed.fingerprint for feed in sources], [decision.id for decision in standing])
