"""`onboard`: drafting and loading many files. It resumes from the configs and the queue, and keeps no other state."""

import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from canovix_assets.config.dataset import Dataset, Releases
from canovix_assets.config.loading import load_config, load_configs
from canovix_assets.digests import digest
from canovix_assets.errors import CanovixError, Refused, Unavailable
from canovix_assets.ingestion.ingest import ingest
from canovix_assets.ingestion.options import Options, Outcome
from canovix_assets.ingestion.titles import period_in_title
from canovix_assets.normalize.periods import period_key
from canovix_assets.normalize.typed_cells import as_published
from canovix_assets.onboarding.candidates import Candidate, in_folder, of_family
from canovix_assets.onboarding.config_text import NewConfig, add_path, new_config, takes_new_paths, unused, write_config
from canovix_assets.onboarding.drafts import Draft, Examined, examining
from canovix_assets.onboarding.folders import continues, find_copies, find_series
from canovix_assets.onboarding.options import as_options
from canovix_assets.onboarding.queue import (
    Queued,
    SheetPreview,
    dequeue,
    enqueue,
    read_queue,
    reason_line,
    refused_version,
)
from canovix_assets.pipeline.job import PIPELINE_VERSION
from canovix_assets.pipeline.listing import opened
from canovix_assets.problems import WITHIN, Problem, ProblemKind
from canovix_assets.reading.grid import Sheet
from canovix_assets.release_keys import UNDATED
from canovix_assets.semantics.personal import mask, mask_text
from canovix_assets.settings import Settings
from canovix_assets.sources.ckan import portal_packages
from canovix_assets.sources.families import discover
from canovix_assets.sources.local import local_offer, paths_matched
from canovix_assets.sources.offer import Offer, OfferedRelease
from canovix_assets.sources.portal_offer import matching, portal_offer
from canovix_assets.store import catalog, warehouse
from canovix_assets.store.home import Home

#: How much of a refused file the queue's page shows.
_PREVIEW_SHEETS, _PREVIEW_ROWS, _PREVIEW_COLUMNS, _PREVIEW_LETTERS = 5, 20, 20, 80

Fault = Refused | Unavailable

SKIPPED_BY_SERIES = ProblemKind(
    "skipped_by_series", "It belongs to a series that leaves it out. `canovix ingest --all --show-skipped` says why."
)


class FileOutcome(NamedTuple):
    """What became of one file."""

    package: str
    resource: str
    #: `kept` was loaded before, or is a copy of a file that is loaded.
    status: Literal["loaded", "kept", "queued"]
    datasets: Sequence[str] = ()
    #: Why it is queued, or what else the file holds that was not loaded.
    reason: str = ""
    #: The release that it is part of, in a series of a folder.
    release: str | None = None
    #: The file whose bytes it has, if it was left out as a copy.
    copy_of: str | None = None


def onboard_folder(
    home: Home,
    folder: Path,
    settings: Settings,
    *,
    limit: int | None = None,
    retry: bool = False,
    each: bool = False,
    tell: Callable[[str], None] = lambda line: None,
) -> Iterator[FileOutcome]:
    """Onboard the files below a folder. Unless `each`, they are grouped into series, whose summaries go to `tell`."""
    candidates = in_folder(folder, settings)
    with home.lock("onboarding"), warehouse.batched(home):
        onboarder = _Onboarder(home, settings, retry)
        if each:
            for candidate in candidates[:limit]:
                yield from onboarder.onboard([candidate])
        else:
            yield from onboarder.onboard_as_series(candidates[:limit], candidates, tell)


def onboard_portal(
    home: Home, settings: Settings, publisher: str | None, limit: int | None, retry: bool, note: Callable[[str], None]
) -> Iterator[FileOutcome]:
    """Onboard the newest release of each family, best family first."""
    note(f"Listing {settings.portal_url}, with {settings.portal_delay:g} s between requests.")
    packages = [one for one in portal_packages(settings) if not publisher or one.is_by(publisher)]
    if not packages:
        raise Refused(f"The portal has no package{f' by {publisher!r}' if publisher else ''}: see `canovix discover`.")
    with home.lock("onboarding"), warehouse.batched(home):
        onboarder = _Onboarder(home, settings, retry)
        for family in discover(packages)[:limit]:
            try:
                candidates = of_family(family)
            except Refused as refusal:
                note(f"{family.name}: {refusal}")
            else:
                yield from onboarder.onboard(candidates)


class _Onboarder:
    def __init__(self, home: Home, settings: Settings, retry: bool) -> None:
        self._home, self._settings, self._retry = home, settings, retry
        configs = load_configs(settings.configs)
        self._datasets: dict[str, Dataset] = {}
        #: For each local file's URL, the datasets that take it in, with the release that it is part of.
        self._local: dict[str, dict[str, str]] = {}
        for dataset in configs.datasets.values():
            self._add_dataset(dataset)
        self._removed = catalog.removed(home)
        self._served = {one.id: {run.release for run in one.published} for one in catalog.datasets(home)}
        self._taken_ids = {*configs.datasets, *configs.broken, *self._removed}
        self._taken_ids |= {dataset_id for dataset_id, keys in self._served.items() if keys}
        #: The datasets that this run has drafted, and what came of each load, by release.
        self._drafted: set[str] = set()
        self._outcomes: dict[str, dict[str | None, Outcome]] = {}

    def onboard(self, candidates: Sequence[Candidate]) -> Iterator[FileOutcome]:
        """Give each table of these files a dataset. They are one local file, or the files of one release."""
        results, new = self._resume(candidates)
        yield from results
        with examining(new, self._settings, {}) as examined:
            downloads = {one.candidate.file.url: one.path for one in examined if one.path}
            written = [self._write_own_configs(one) for one in examined]
            for one, datasets in zip(examined, written, strict=True):
                yield self._load(one, datasets, downloads)

    def onboard_as_series(
        self, candidates: Sequence[Candidate], folder: Sequence[Candidate], tell: Callable[[str], None]
    ) -> Iterator[FileOutcome]:
        """Give each series among a folder's files a dataset, and each other table one of its own."""
        copies = find_copies(candidates)
        # A dated copy stays in its series, whose load leaves it out or warns that a period repeats another.
        spare = [one for one in candidates if one.file.url in copies and not one.period and not self._claiming(one)]
        results, new = self._resume([one for one in candidates if one not in spare])
        yield from results
        with examining(new, self._settings, {}) as examined:
            for one in examined:
                self._extend_series(one)
            in_series = set()
            for series in find_series(examined):
                dataset = self._write(series.config(folder, self._taken_ids))
                in_series |= {id(table.draft) for table in series.tables}
                for line in series.summary(dataset.id, copies):
                    tell(line)
            for one in examined:
                one.drafts = [draft for draft in one.drafts if id(draft) not in in_series]
                self._write_own_configs(one)
                datasets = self._claiming(one.candidate)
                one.fault = one.fault or (None if datasets else Refused(SKIPPED_BY_SERIES()))
                yield self._load(one, datasets, {})
        for candidate in spare:
            original = copies[candidate.file.url]
            dataset_ids = [dataset.id for dataset in self._claiming(original)]
            yield FileOutcome(*candidate.place, "kept", dataset_ids, copy_of=original.relative_name)

    def _resume(self, candidates: Sequence[Candidate]) -> tuple[list[FileOutcome], list[Candidate]]:
        """The results of the files that are queued already or that a config takes in, and the other files."""
        queued = {entry.place: entry for entry in read_queue(self._settings.configs)}
        results, new = [], []
        for candidate in candidates:
            entry = None if self._retry else queued.get(candidate.place)
            if entry and refused_version(self._settings.home, candidate.place) == self._version(candidate):
                results.append(FileOutcome(*candidate.place, "queued", reason=entry.reason))
            elif datasets := self._claiming(candidate):
                results.append(self._load(Examined(candidate), datasets, {}))
            else:
                new.append(candidate)
        return results, new

    # Which configs take in which files

    def _add_dataset(self, dataset: Dataset) -> None:
        self._datasets[dataset.id] = dataset
        if not dataset.source.path:
            return
        try:
            keys = _release_of_each_file(local_offer(dataset, partial(period_in_title, self._settings.home)))
        except Refused:
            # Its files are still its own. Drafting them again would make a second dataset of them.
            keys = {path.as_uri(): period_key(path.name) or UNDATED for path in paths_matched(dataset)}
        for url, key in keys.items():
            self._local.setdefault(url, {})[dataset.id] = key

    def _claiming(self, candidate: Candidate) -> list[Dataset]:
        """The datasets whose sources take in this file, found with no request."""
        url = candidate.file.url
        if candidate.file.path:
            return [self._datasets[name] for name in self._local.get(url, ()) if name in self._datasets]
        claiming = []
        for dataset in self._datasets.values():
            is_on_this_portal = self._settings.with_portal(dataset.source.portal) == self._settings
            urls = set(dataset.source.urls)
            if is_on_this_portal and matching(dataset.source, candidate.packages):
                with suppress(Refused):
                    urls = set(_release_of_each_file(portal_offer(dataset, candidate.packages)))
            if url in urls:
                claiming.append(dataset)
        return claiming

    def _version(self, candidate: Candidate) -> str:
        """Changes with the file, with the configs that take it in, and with the rules."""
        claiming = sorted(dataset.model_dump_json() for dataset in self._claiming(candidate))
        return digest(candidate.file.token, claiming, PIPELINE_VERSION)

    # Writing configs

    def _write(self, config: NewConfig) -> Dataset:
        dataset = load_config(write_config(self._settings.configs, config))
        self._taken_ids.add(dataset.id)
        self._drafted.add(dataset.id)
        self._add_dataset(dataset)
        return dataset

    def _write_own_configs(self, one: Examined) -> list[Dataset]:
        """A config for each of the file's tables that passes the gate."""
        failures = [draft.gate_failure for draft in one.drafts if draft.gate_failure]
        passing = [draft for draft in one.drafts if not draft.gate_failure]
        if failures and not passing and not self._claiming(one.candidate):
            one.fault = Refused(failures[0])
        one.left_out += failures
        base = unused(one.candidate.id, self._taken_ids)
        return [self._write(new_config(base, one.candidate, draft, self._taken_ids)) for draft in passing]

    def _extend_series(self, one: Examined) -> None:
        """Add the file to each config that lists the files of a series, if just that one could read its table."""
        listing = [dataset for dataset in self._datasets.values() if isinstance(dataset.source.path, tuple)]
        for draft in list(one.drafts) if listing else ():
            fitting = [dataset for dataset in listing if self._continues(dataset, one.candidate, draft)]
            if len(fitting) == 1:
                add_path(fitting[0].file, one.candidate.source["path"])
                self._add_dataset(load_config(fitting[0].file))
                self._outcomes.pop(fitting[0].id, None)
                one.drafts = [other for other in one.drafts if other is not draft]

    def _continues(self, dataset: Dataset, candidate: Candidate, draft: Draft) -> bool:
        keys = {keys[dataset.id] for keys in self._local.values() if dataset.id in keys}
        is_open = dataset.id not in self._removed and dataset.file.parent == self._settings.configs
        return is_open and continues(dataset, keys, candidate, draft) and takes_new_paths(dataset.file)

    # Loading

    def _load(self, one: Examined, datasets: Sequence[Dataset], downloads: Mapping[str, Path]) -> FileOutcome:
        """Load the file through its datasets. It is queued unless at least one of its tables is then served."""
        if one.fault:
            return self._queue(one, one.fault)
        served, faults, is_new = [], [], False
        for dataset in datasets:
            key = self._local.get(one.candidate.file.url, {}).get(dataset.id)
            keys = self._served.get(dataset.id, set())
            if dataset.id in self._removed or (key in keys if key else keys):
                served.append(dataset)
            elif fault := self._ingest(dataset, key, one.candidate, downloads):
                faults.append(fault)
            else:
                served.append(dataset)
                is_new = True
        if faults and not served:
            return self._queue(one, faults[0])
        dequeue(self._settings, one.candidate.place)
        reason = " ".join(map(str, [*one.left_out, *faults]))
        keys_in_series = [self._local[one.candidate.file.url][d.id] for d in served if _is_local_series(d)]
        status: Literal["loaded", "kept"] = "loaded" if is_new or one.path else "kept"
        return FileOutcome(
            *one.candidate.place, status, [d.id for d in served], reason, next(iter(keys_in_series), None)
        )

    def _ingest(
        self, dataset: Dataset, key: str | None, candidate: Candidate, downloads: Mapping[str, Path]
    ) -> Fault | None:
        """Ingest the dataset, once in a run, and return the fault of the release `key`, or of any if it is None."""
        if dataset.id not in self._outcomes:
            options = Options()
            if dataset.source.is_portal:
                newest = portal_offer(dataset, candidate.packages).releases[-1]
                files = tuple(replace(file, path=downloads.get(file.url)) for file in newest.files)
                options = Options(release=newest.key, offered=[OfferedRelease(newest.key, files)])
            outcomes = ingest(self._home, dataset, options, self._settings)
            self._outcomes[dataset.id] = {outcome.release: outcome for outcome in outcomes}
            if dataset.id in self._drafted and not any(outcome.ok for outcome in outcomes):
                self._datasets.pop(dataset.id).file.unlink()
                self._taken_ids.discard(dataset.id)
        for release, outcome in self._outcomes[dataset.id].items():
            if not outcome.ok and (key is None or release in (key, None)):
                return self._fault_of(outcome, candidate)
        return None

    def _fault_of(self, outcome: Outcome, candidate: Candidate) -> Fault:
        stored = catalog.report(self._home, outcome.run).get("gate", {}).get("problems") if outcome.run else None
        if stored and not outcome.problem:
            return Refused(WITHIN(place=candidate.file.name, problem=[Problem.from_json(one) for one in stored]))
        error = Unavailable if outcome.status == "unavailable" else Refused
        return error(outcome.problem or outcome.reason or outcome.status)

    def _queue(self, one: Examined, fault: Fault) -> FileOutcome:
        """Hand the file over to a person, with what they need to see and the command to try."""
        candidate, secret = one.candidate, self._home.secret
        claiming = self._claiming(candidate)
        # A dead link can come back with no sign of it on the portal, so it gets no version and is tried again.
        was_read = (one.path is not None or bool(claiming)) and not isinstance(fault, Unavailable)
        sheets = _preview(one.path, secret) if one.path else []
        hints = as_options(_hints(fault, sheets)) if not (one.drafts or claiming) else []
        command = ["canovix", "scaffold", *candidate.arguments, "--id", unused(candidate.id, self._taken_ids), *hints]
        if claiming and _is_local_series(claiming[0]):
            key = self._local[candidate.file.url][claiming[0].id]
            command = ["canovix", "ingest", claiming[0].id, *([] if key == UNDATED else ["--release", key])]

        problem = fault.problem.masked(lambda text: mask_text(text, secret))
        package, resource = candidate.place
        entry = Queued(package, resource, reason_line(problem, resource), shlex.join(command))
        enqueue(self._settings, entry, problem, sheets, self._version(candidate) if was_read else None)
        return FileOutcome(*entry.place, "queued", reason=entry.reason)


def _release_of_each_file(offer: Offer) -> dict[str, str]:
    return {file.url: release.key for release in offer.releases for file in release.files}


def _is_local_series(dataset: Dataset) -> bool:
    return bool(dataset.source.path) and dataset.kind is Releases.SERIES


def _hints(fault: Fault, sheets: Sequence[SheetPreview]) -> Mapping[str, object]:
    """The `format` keys that might read a refused file."""
    if not isinstance(fault, Refused) or not sheets or len(fault.formats) > 1:
        return {}
    return fault.formats[0] if fault.formats else _likeliest_header(sheets)


def _likeliest_header(sheets: Sequence[SheetPreview]) -> dict[str, object]:
    """The first of the fullest rows. It is a guess for a person to check against the preview."""
    rows = [(sheet, number, row) for sheet in sheets for number, row in enumerate(sheet["rows"], 1)]
    sheet, number, _ = max(rows, key=lambda place: sum(map(bool, place[2])))
    keys = {"member": sheet["member"], "sheet": sheet["sheet"], "header_row": number}
    return {key: value for key, value in keys.items() if value}


def _preview(path: Path, secret: bytes) -> list[SheetPreview]:
    """The top rows of the file's first visible sheets."""
    previews: list[SheetPreview] = []
    with suppress(CanovixError), opened(path, {}) as file:
        for document in file.documents:
            for sheet in document.sheets if len(previews) < _PREVIEW_SHEETS else ():
                if sheet.height and not sheet.is_hidden:
                    member, name = (text and mask_text(text, secret) for text in (document.document.member, sheet.name))
                    previews.append({"member": member, "sheet": name, "rows": _top_rows(sheet, secret)})
    return previews[:_PREVIEW_SHEETS]


def _top_rows(sheet: Sheet, secret: bytes) -> list[list[str]]:
    # Masked before it is shortened, or the first digits of a number would survive.
    columns = [as_published(column[:_PREVIEW_ROWS]) for column in sheet.columns[:_PREVIEW_COLUMNS]]
    masked = [mask(column, secret).to_pylist() for column in columns]
    return [[" ".join(cell.split())[:_PREVIEW_LETTERS] for cell in row] for row in zip(*masked, strict=True)]
