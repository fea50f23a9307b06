"""Arranging a source's files into releases by their periods. Every kind of source ends here."""

import logging
import re
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from canovix_assets.config.dataset import Dataset, Releases
from canovix_assets.errors import Refused
from canovix_assets.normalize.periods import Period, period_of_key, plain_words, unaccented
from canovix_assets.problems import ProblemKind
from canovix_assets.release_keys import CURRENT, release_order
from canovix_assets.sources.offer import (
    RECORD_FORMATS,
    Offer,
    OfferedFile,
    OfferedRelease,
    SkippedFile,
    file_format,
    summarise_skipped,
)

log = logging.getLogger(__name__)

SEVERAL_PERIODS = ProblemKind(
    "several_periods",
    "The files of {dataset} name different periods: {first} ({first_file}) and {last} ({last_file}). "
    "Add `releases: snapshot` to serve the newest, `releases: series` to serve them all, "
    "or `releases: single` if they are parts of one table.",
)
ALL_SKIPPED = ProblemKind("all_skipped", "Every file of {dataset} was skipped: {skipped}")
ONLY_LEGENDS = ProblemKind("only_legends_offered", "Every file of {dataset} matches format.legend, so none is data.")


class DatedFile(NamedTuple):
    period: Period | None
    file: OfferedFile


def matches(pattern: str | None, *names: str) -> bool:
    """Whether `source.resource` takes a file that goes by these names. Accents are optional."""
    return any(re.search(pattern or "", name) or re.search(pattern or "", unaccented(name)) for name in names)


def is_legend(dataset: Dataset, name: str) -> bool:
    return dataset.format.legend is not None and re.search(dataset.format.legend, name) is not None


def arrange(dataset: Dataset, dated: Sequence[DatedFile], skipped: Iterable[SkippedFile] = ()) -> Offer:
    """Group files, given in the order that they were published, into the dataset's releases.

    A file with no period is part of a `single` dataset, and is skipped in any other.
    """
    skipped = list(skipped)
    is_single = dataset.kind is Releases.SINGLE
    by_key: dict[str, list[DatedFile]] = {}
    legends = [one for one in dated if is_legend(dataset, one.file.name)]
    data = [one for one in dated if not is_legend(dataset, one.file.name)]
    for one in without_spare_formats(dataset, data, skipped):
        if one.period or is_single:
            by_key.setdefault(one.period.key if one.period else "", []).append(one)
        else:
            skipped.append(SkippedFile(one.file.label, "names no period of its own"))

    releases = []
    for key in sorted(by_key, key=release_order):
        files = [one.file for one in by_key[key]] if is_single else _of_one_span(key, by_key[key], skipped)
        if files:
            files = _without_earlier_uploads(files + _legends_of(by_key[key], legends), skipped)
            releases.append(OfferedRelease(key, tuple(sorted(files, key=lambda file: (file.name, file.url)))))
    for file in skipped:
        log.debug("%s: skipped %s", dataset.id, file)
    if not data:
        raise Refused(ONLY_LEGENDS(dataset=dataset.id))
    if not releases:
        raise Refused(ALL_SKIPPED(dataset=dataset.id, skipped=summarise_skipped(skipped)))
    return Offer((_as_one_release(dataset, releases),) if is_single else tuple(releases), tuple(skipped))


def _legends_of(data: Sequence[DatedFile], legends: Sequence[DatedFile]) -> list[OfferedFile]:
    """The legends of the files' own period or, failing that, those of their package that cover it or name none."""
    period, packages = data[0].period, {one.file.package for one in data}
    if own := [legend.file for legend in legends if legend.period == period]:
        return own
    wider = [one for one in legends if one.period is None or period is None or one.period.holds(period)]
    return [legend.file for legend in wider if legend.file.package in packages]


def _without_earlier_uploads(files: Sequence[OfferedFile], skipped: list[SkippedFile]) -> list[OfferedFile]:
    """Of resources with one name and title, keep the last. The load tells any other editions apart by their rows."""
    latest = {(file.name, file.title): file for file in files}
    skipped += [SkippedFile(old.label, "uploaded again") for old in files if latest[old.name, old.title] != old]
    return list(latest.values())


def without_spare_formats(dataset: Dataset, dated: Sequence[DatedFile], skipped: list[SkippedFile]) -> list[DatedFile]:
    """Leave out the JSON and XML files that only accompany a CSV or a workbook, as its copy or its description.

    One under a name of its own is kept where the config declares columns, since those can tell whether it is a part.
    """
    tables: dict[Period | None, set[str]] = {}
    for period, file in dated:
        if file_format(file.name, file.format) not in RECORD_FORMATS:
            tables.setdefault(period, set()).add(plain_words(file.name))
    kept = []
    for period, file in dated:
        if file_format(file.name, file.format) not in RECORD_FORMATS:
            is_spare = False
        elif period in tables:
            is_spare = not dataset.columns or plain_words(file.name) in tables[period]
        else:
            is_spare = period is None and bool(tables)
        if is_spare:
            skipped.append(SkippedFile(file.label, "JSON or XML beside a table"))
        else:
            kept.append(DatedFile(period, file))
    return kept


def _of_one_span(key: str, dated: Sequence[DatedFile], skipped: list[SkippedFile]) -> list[OfferedFile]:
    """Where a release's files cover different spans of time, keep those that cover just the period of its key.

    `mai 2021` and `ianuarie - mai 2021` share a key. As parts of one release they would count May twice.
    """
    spans = {one.period for one in dated}
    wanted = dated[0].period if len(spans) == 1 else period_of_key(key)
    skipped += [SkippedFile(one.file.label, "overlaps another period", key) for one in dated if one.period != wanted]
    return [one.file for one in dated if one.period == wanted]


def _as_one_release(dataset: Dataset, releases: Sequence[OfferedRelease]) -> OfferedRelease:
    dated = [release for release in releases if release.key]
    if len(dated) > 1 and dataset.releases is None:
        first, last = dated[0], dated[-1]
        raise Refused(
            SEVERAL_PERIODS(
                dataset=dataset.id,
                first=first.key,
                first_file=first.files[0].name,
                last=last.key,
                last_file=last.files[0].name,
            )
        )
    return OfferedRelease(CURRENT, tuple(dict.fromkeys(file for release in releases for file in release.files)))


def releases_to_load(
    dataset: Dataset, offered: Sequence[OfferedRelease], loaded: Collection[str]
) -> list[OfferedRelease]:
    """The releases to load by default: all or, with `backfill: false`, the newest and those loaded before."""
    if dataset.backfill:
        return list(offered)
    return [release for release in offered if release is offered[-1] or release.key in loaded]
