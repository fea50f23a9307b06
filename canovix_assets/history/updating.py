"""Bringing a dataset's history up to date with what is published. Light to import, because every load asks."""

from canovix_assets.history.timeline import STEP, Timeline, has_history
from canovix_assets.store import catalog, derived
from canovix_assets.store.entries import Derived
from canovix_assets.store.home import Home


def update(home: Home, dataset_id: str, force: bool = False) -> Derived | None:
    """Build the history if it is out of date, and return it. `force` reuses nothing of the last build."""
    # A current history needs no lock, so it can be asked for in a home that is read-only.
    timeline, built = _timeline_and_build(home, dataset_id)
    if _is_current(timeline, built) and not (force and timeline):
        return built
    with home.lock(f"{STEP}.{dataset_id}"):
        timeline, built = _timeline_and_build(home, dataset_id)
        if timeline is None:
            derived.withdraw(home, STEP, dataset_id)
            return None
        if _is_current(timeline, built) and not force:
            return built
        from canovix_assets.history.building import build

        return build(home, timeline, None if force else built)


def _timeline_and_build(home: Home, dataset_id: str) -> tuple[Timeline | None, Derived | None]:
    stored = catalog.find_dataset(home, dataset_id)
    timeline = Timeline.of(home, stored) if stored and stored.published and has_history(stored) else None
    return timeline, derived.current(home, STEP, dataset_id)


def _is_current(timeline: Timeline | None, built: Derived | None) -> bool:
    return (timeline and timeline.fingerprints[-1]) == (built and built.fingerprint)
