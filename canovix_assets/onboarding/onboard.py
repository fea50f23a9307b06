"""`onboard`: drafting and loading many files. It resumes from the configs and the queue."""

import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Literal, NamedTuple

from canovix_assets.config.dataset import Dataset
from canovix_assets.config.loading import Configs, load_config, load_configs
from canovix_assets.config.table import Format
from canovix_assets.digests import digest
from canovix_assets.errors import CanovixError, Refused, Unavailable
from canovix_assets.ingestion.ingest import ingest
from canovix_assets.ingestion.options import Options
from canovix_assets.normalize.typed_cells import as_published
from canovix_assets.onboarding.candidates import Candidate, in_folder, of_family
from canovix_assets.onboarding.config_text import id_of, unused, write_config
from canovix_assets.onboarding.drafts import Examined, examining, sheets_in
from canovix_assets.onboarding.options import as_options
from canovix_assets.onboarding.queue import (
    Preview,
    Queued,
    enqueue,
    read_queue,
    refused_version,
    save_preview,
    withdraw,
)
from canovix_assets.pipeline.job import PIPELINE_VERSION
from canovix_assets.reading.grid import Sheet
from canovix_assets.semantics.personal import mask, mask_text
from canovix_assets.settings import Settings
from canovix_assets.sources.families import discover
from canovix_assets.sources.listing import list_offer
from canovix_assets.sources.offer import Release
from canovix_assets.sources.portal_offer import matching, portal_offer
from canovix_assets.store import catalog, warehouse
from canovix_assets.store.home import Home


class Result(NamedTuple):
    package: str
    resource: str
    #: `kept` was loaded before.
    status: Literal["loaded", "kept", "queued"]
    datasets: Sequence[str] = ()
    #: Why it is queued, or what else the file holds that was not loaded.
    reason: str = ""


@dataclass
class Onboarder:
    home: Home
    settings: Settings
    #: Whether to try a queued file again although nothing has changed.
    retry: bool = False
    _local_files: dict[str, set[str]] = field(default_factory=dict)

    @cached_property
    def _configs(self) -> Configs:
        return load_configs(self.settings.configs)

    @cached_property
    def _settled(self) -> set[str]:
        """The datasets to leave alone: those with rows, and those that a person took down."""
        return {stored.id for stored in catalog.datasets(self.home) if stored.published} | catalog.removed(self.home)

    def onboard(self, candidates: Sequence[Candidate]) -> Iterator[Result]:
        """Takes one local file, or the files of one release."""
        queued = {entry.place: entry for entry in read_queue(self.settings.configs)}
        new = []
        for candidate in candidates:
            if (entry := queued.get(candidate.place)) and self._is_as_refused(candidate):
                yield Result(*candidate.place, "queued", reason=entry.reason)
            elif datasets := self._claiming(candidate):
                yield self._load(Examined(candidate), datasets, {}, are_drafts=False)
            else:
                new.append(candidate)
        with examining(new, self.settings, {}, into_blocks=False) as examined:
            copies = {one.candidate.file.url: one.path for one in examined if one.path}
            written = [self._write_configs(one) for one in examined]
            for one, datasets in zip(examined, written, strict=True):
                yield self._refer(one) if one.fault else self._load(one, datasets, copies, are_drafts=True)

    def _version(self, candidate: Candidate) -> str:
        """Changes with the file, with the configs that take it in, and with the rules."""
        claiming = sorted(dataset.model_dump_json() for dataset in self._claiming(candidate))
        return digest(candidate.file.token, claiming, PIPELINE_VERSION)

    def _is_as_refused(self, candidate: Candidate) -> bool:
        return not self.retry and refused_version(self.settings.home, candidate.place) == self._version(candidate)

    def _claiming(self, candidate: Candidate) -> list[Dataset]:
        return [one for one in self._configs.datasets.values() if candidate.file.url in self._urls(one, candidate)]

    def _urls(self, dataset: Dataset, candidate: Candidate) -> set[str]:
        """The files that a config takes in, found with no request."""
        with suppress(Refused):
            if matching(dataset.source, candidate.packages):
                return _urls_of(portal_offer(dataset, candidate.packages).releases)
            if dataset.source.path and dataset.id not in self._local_files:
                self._local_files[dataset.id] = set()
                self._local_files[dataset.id] = _urls_of(list_offer(dataset, self.settings).releases)
        return self._local_files.get(dataset.id, set(dataset.source.urls))

    def _unused(self, dataset_id: str) -> str:
        return unused(dataset_id, self._configs.datasets.keys() | self._configs.broken.keys() | self._settled)

    def _write_configs(self, one: Examined) -> list[Dataset]:
        if one.drafts and one.drafts[0].gate_failure and not one.drafts[0].label:
            one.fault = Refused(one.drafts[0].gate_failure)
            return []
        one.left_out += [draft.gate_failure for draft in one.drafts if draft.gate_failure]
        base, datasets = self._unused(one.candidate.id), []
        for draft in (draft for draft in one.drafts if not draft.gate_failure):
            dataset_id = self._unused(id_of(base, draft))
            datasets.append(load_config(write_config(self.settings.configs, dataset_id, one.candidate, draft)))
            self._configs.datasets[dataset_id] = datasets[-1]
        return datasets

    def _load(self, one: Examined, datasets: list[Dataset], copies: Mapping[str, Path], *, are_drafts: bool) -> Result:
        waiting = [dataset for dataset in datasets if dataset.id not in self._settled]
        for dataset in waiting:
            if fault := self._ingest(dataset, one.candidate, copies):
                one.fault = fault
                if are_drafts:
                    self._configs.datasets.pop(dataset.id).file.unlink()
        if one.fault:
            return self._refer(one)
        withdraw(self.settings, one.candidate.place)
        status: Literal["loaded", "kept"] = "loaded" if waiting or are_drafts else "kept"
        return Result(*one.candidate.place, status, [dataset.id for dataset in datasets], " ".join(one.left_out))

    def _ingest(
        self, dataset: Dataset, candidate: Candidate, copies: Mapping[str, Path]
    ) -> Refused | Unavailable | None:
        options = Options()
        if dataset.source.is_portal:
            try:
                newest = portal_offer(dataset, candidate.packages).releases[-1]
            except Refused as refusal:
                return refusal
            files = tuple(replace(file, path=copies.get(file.url)) for file in newest.files)
            options = Options(release=newest.key, offered=[Release(newest.key, files)])
        for outcome in ingest(self.home, dataset, options, self.settings):
            if not outcome.ok:
                return (Unavailable if outcome.status == "unavailable" else Refused)(outcome.reason or outcome.status)
        self._settled.add(dataset.id)
        return None

    def _refer(self, one: Examined) -> Result:
        # A dead link can come back with no sign of it on the portal.
        was_read = one.path is not None or bool(self._claiming(one.candidate))
        version = self._version(one.candidate) if was_read and not isinstance(one.fault, Unavailable) else None
        entry = refer(one, self._unused(one.candidate.id), self.settings, self.home.secret, version)
        return Result(*entry.place, "queued", reason=entry.reason)


def _urls_of(releases: Sequence[Release]) -> set[str]:
    return {file.url for release in releases for file in release.files}


def folder_groups(folder: Path, settings: Settings, limit: int | None) -> list[list[Candidate]]:
    return [[candidate] for candidate in in_folder(folder, settings)[:limit]]


def portal_groups(
    settings: Settings, publisher: str | None, limit: int | None, note: Callable[[str], None]
) -> Iterator[list[Candidate]]:
    """The files of each family's newest release, best family first."""
    from canovix_assets.sources.ckan import portal_packages

    note(f"Listing {settings.portal_url}, with {settings.portal_delay:g} s between requests.")
    packages = [one for one in portal_packages(settings) if not publisher or one.is_by(publisher)]
    if not packages:
        raise Refused(f"The portal has no package{f' by {publisher!r}' if publisher else ''}: see `canovix discover`.")
    for family in discover(packages)[:limit]:
        try:
            yield of_family(family)
        except Refused as refusal:
            note(f"{family.name}: {refusal}")


def onboard_all(home: Home, groups: Iterable[list[Candidate]], settings: Settings, retry: bool) -> Iterator[Result]:
    with home.lock("onboarding"), warehouse.batched(home):
        onboarder = Onboarder(home, settings, retry)
        for group in groups:
            yield from onboarder.onboard(group)


_SHEETS, _ROWS, _COLUMNS, _LETTERS = 5, 20, 20, 80


def refer(one: Examined, dataset_id: str, settings: Settings, secret: bytes, version: str | None) -> Queued:
    sheets = _glimpse(one.path, secret) if one.path else []
    hints = as_options(_hints(one, sheets))
    command = shlex.join(["canovix", "scaffold", *one.candidate.arguments, "--id", dataset_id, *hints])
    reason = mask_text(" ".join(str(one.fault).split()), secret).removeprefix(f"{one.candidate.file.name}: ")
    entry = Queued(*one.candidate.place, reason, command)
    save_preview(settings.home, entry.place, sheets, version)
    enqueue(settings, entry)
    return entry


def _hints(one: Examined, sheets: Preview) -> Mapping[str, object]:
    """Left to itself, `scaffold` drafts each block of a stacked sheet, and a table that fails the gate."""
    if not isinstance(one.fault, Refused) or one.drafts or not sheets or len(one.fault.formats) > 1:
        return {}
    return one.fault.formats[0] if one.fault.formats else _likeliest_header(sheets)


def _glimpse(path: Path, secret: bytes) -> Preview:
    try:
        return [
            {"member": place.get("member"), "sheet": sheet.name, "rows": _top_rows(sheet, secret)}
            for place, sheet in islice(sheets_in(path, Format()), _SHEETS)
        ]
    except CanovixError:
        return []


def _top_rows(sheet: Sheet, secret: bytes) -> list[list[str]]:
    # Masked before it is shortened, or the first digits of a number would survive.
    columns = [mask(as_published(column[:_ROWS]), secret).to_pylist() for column in sheet.columns[:_COLUMNS]]
    return [[" ".join(cell.split())[:_LETTERS] for cell in row] for row in zip(*columns, strict=True)]


def _likeliest_header(sheets: Preview) -> dict[str, object]:
    """The first of the fullest rows. It is a guess for a person to check against the preview."""
    fills = [
        (sum(map(bool, row)), -place, -number)
        for place, sheet in enumerate(sheets)
        for number, row in enumerate(sheet["rows"], 1)
    ]
    _, place, number = max(fills)
    return {key: sheets[-place][key] for key in ("member", "sheet") if sheets[-place][key]} | {"header_row": -number}
