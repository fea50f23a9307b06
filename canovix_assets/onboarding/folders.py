"""What a folder's new files become: series, additions to series that exist, copies, and datasets of their own."""

import glob
import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from canovix_assets.config.dataset import Dataset
from canovix_assets.digests import checksum_of
from canovix_assets.normalize.names import fold
from canovix_assets.normalize.periods import Period, month_number, period_of_key, read_period, title_period, unaccented
from canovix_assets.onboarding.candidates import Candidate, as_id, without_extension
from canovix_assets.onboarding.config_text import NewConfig, new_config
from canovix_assets.onboarding.drafts import Draft, DraftColumn, Examined
from canovix_assets.onboarding.series import (
    DatedTable,
    binds_rightly,
    group_into_series,
    missing_periods,
    name_subject,
    series_draft,
)
from canovix_assets.phrases import counted
from canovix_assets.sources.grouping import subject, subject_words, swap_words

#: A summary names this many gaps or copies, and counts the rest.
_MOST_NAMED = 8


def find_copies(candidates: Sequence[Candidate]) -> dict[str, Candidate]:
    """For each file with the bytes of another, by its URL, that other. A dated or shorter name is the original."""
    by_size: dict[int | None, list[Candidate]] = {}
    for candidate in candidates:
        by_size.setdefault(candidate.file.size, []).append(candidate)
    copies = {}
    for same_size in by_size.values():
        originals: dict[str, Candidate] = {}
        for candidate in sorted(same_size, key=_originals_first) if len(same_size) > 1 else ():
            try:
                original = originals.setdefault(checksum_of(Path(*candidate.place)), candidate)
            except OSError:
                continue  # Drafting it will say why.
            if original.file.url != candidate.file.url:
                copies[candidate.file.url] = original
    return copies


def _originals_first(candidate: Candidate) -> tuple[object, ...]:
    period = candidate.period
    return period is None, period and period.last, len(candidate.relative_name), candidate.relative_name


@dataclass(frozen=True)
class DraftSeries:
    """The tables of several periods, newest first, with the one draft that reads them all."""

    tables: Sequence[DatedTable]
    draft: Draft

    def config(self, folder: Sequence[Candidate], taken: Collection[str]) -> NewConfig:
        """Its config, whose source takes these files of the folder and no others."""
        newest = self.tables[0].candidate
        names = [subject_words(without_extension(table.candidate.relative_name)) for table in self.tables]
        commonest = max(names, key=names.count)
        words = [word for word in commonest if not word.isdigit()]
        title = _without_periods(self.draft.report["title"] or "") or " ".join(words)
        if not words:
            # Files such as `mai_2019_3.csv` leave only the caption and the headers to go by.
            words = subject_words(title)[:6] or _header_words(self.draft)
            title = title or ", ".join(column.header or column.name for column in self.draft.columns[:6])
        source = {"path": _path_for([table.candidate for table in self.tables], folder)}
        candidate = replace(newest, source=source, releases="series")
        return replace(new_config(as_id(*words), candidate, self.draft, taken), title=title[:200])

    def summary(self, dataset_id: str, copies: dict[str, Candidate]) -> list[str]:
        """What it holds, which periods it lacks and which of its files are copies, in a line each."""
        periods = sorted({table.period for table in self.tables}, key=lambda period: period.last)
        span = f"{periods[0].key} to {periods[-1].key}"
        lines = [f"series  {dataset_id}: {counted(len(self.tables), 'file')}, {span}"]
        if gaps := missing_periods(periods):
            lines.append(f"        Missing: {_some_of(gaps)}")
        pairs = [(table.candidate, copies.get(table.candidate.file.url)) for table in reversed(self.tables)]
        if same := [f"{copy.relative_name} = {original.relative_name}" for copy, original in pairs if original]:
            lines.append(f"        Copies: {_some_of(same)}")
        width = sum(column.header is None for column in self.draft.columns)
        wider = [table for table in self.tables if sum(one.header is None for one in table.draft.columns) > width]
        if names := [table.candidate.relative_name for table in wider]:
            lines.append(f"        Left out: the unnamed last column of {_some_of(names)}")
        return lines


def _some_of(items: Sequence[str]) -> str:
    more = f", and {len(items) - _MOST_NAMED:,} more" if len(items) > _MOST_NAMED else ""
    return ", ".join(items[:_MOST_NAMED]) + more


def _without_periods(caption: str) -> str:
    """`Șomeri la 31 martie 2024` titles a series as `Șomeri`."""
    caption = re.sub(r"\b\d\d?[./]\d\d?[./](?=\d{4})", "", caption.replace(" > ", ": "))
    dated = r"(?i)[\s,(-]*\b(?:(?:la|[iî]n|pe|din|pentru|luna|lunii|anul|data|de)\s+)*(?:\d\d?\s+)?(\w+\s+)?\d{4}\b\)?"

    def remove(match: re.Match[str]) -> str:
        word = unaccented(match[1] or "").strip().lower()
        return "" if not word or month_number(word) else match[0][: match.end(1) - match.start()].rstrip()

    return re.sub(dated, remove, caption).strip(" ,:-")


def _header_words(draft: Draft) -> list[str]:
    """The two words that the headers use most, which is what the table counts."""
    words = [word for column in draft.columns[1:] for word in re.findall("[a-z]{3,}", fold(column.header or ""))]
    counts = Counter(word for word in words if word not in ("numar", "total", "din", "care"))
    return [word for word, _ in counts.most_common(2)]


def find_series(examined: Iterable[Examined]) -> list[DraftSeries]:
    """The series among the drafts of a folder's files."""
    tables = []
    for one in examined:
        for draft in one.drafts:
            if period := _period_of(one.candidate, draft):
                tables.append(DatedTable(one.candidate, draft, period))
    found = []
    for group in group_into_series(tables):
        # A file that fails the gate belongs to its series all the same, but is no model for the config.
        passing = [table for table in group if not table.draft.gate_failure]
        ordered = passing + [table for table in group if table not in passing]
        if len({table.period for table in group}) > 1 and passing and (merged := series_draft(ordered)):
            found.append(DraftSeries(ordered, merged))
    return found


def _period_of(candidate: Candidate, draft: Draft) -> Period | None:
    """The period that a `path` source would give the table: from its file's path, or else from its title."""
    if candidate.period or read_period(Path(candidate.place[0]).name):
        return candidate.period
    return title_period(draft.report["title"] or "")


def _path_for(members: Sequence[Candidate], folder: Sequence[Candidate]) -> str | list[str]:
    """The `source.path` for `members`: a glob that matches only them in `folder`, or else a list of their paths.

    A glob is better, because it will match the next period's file too.
    """
    paths = [PurePosixPath(member.source["path"]) for member in members]
    others = [PurePosixPath(candidate.source["path"]) for candidate in folder]
    root = PurePosixPath(os.path.commonpath([path.parent for path in paths]))
    name = _name_glob([path.name for path in paths])
    is_nested = any(path.parent != root for path in paths)
    taken = {path for path in others if fnmatchcase(path.name, name) and _is_below(path, root, is_nested)}
    has_own_folder = any(not path.is_relative_to(root) for path in others)
    # `*.csv` would take whatever is saved in the folder next.
    is_specific = re.search("[a-zA-Z]", without_extension(name)) or has_own_folder
    if taken == set(paths) and is_specific:
        return f"{glob.escape(str(root))}/{'**/' if is_nested else ''}{name}"
    oldest_first = sorted(members, key=_originals_first)
    return [member.source["path"] for member in oldest_first]


def _is_below(path: PurePosixPath, root: PurePosixPath, at_any_depth: bool) -> bool:
    return path.is_relative_to(root) if at_any_depth else path.parent == root


def _name_glob(names: Sequence[str]) -> str:
    """The words that all the names start and end with, as far as any period, with `*` between them."""
    if len(set(names)) == 1:
        return glob.escape(names[0])
    split = [re.findall(r"[^\W\d_]+|\d+|.", name) for name in names]
    start = _shared_start(split)
    end = _shared_start([parts[len(start) :][::-1] for parts in split])[::-1]
    return f"{glob.escape(''.join(start))}*{glob.escape(''.join(end))}"


def _shared_start(names: Sequence[list[str]]) -> list[str]:
    shared = []
    for parts in zip(*names, strict=False):
        if len(set(parts)) > 1 or parts[0].isdigit() or month_number(parts[0].lower()):
            break
        shared.append(parts[0])
    return shared


def continues(dataset: Dataset, keys: Collection[str], candidate: Candidate, draft: Draft) -> bool:
    """Whether a table is a new period of a series whose config lists its files. `keys` are that series' releases."""
    period = _period_of(candidate, draft)
    if period is None or dataset.format != type(dataset.format)(**draft.format):
        return False
    if any(_overlaps(period, key) for key in keys):
        return False
    name = name_subject(candidate.file.name)
    names = {name_subject(PurePosixPath(path).name) for path in dataset.source.paths}
    if not any(name == other or (name & other and not swap_words(name, other)) for other in names):
        return False
    if draft.report["title"] and swap_words(subject(draft.report["title"]), subject(dataset.title or "")):
        return False
    declared = [column for column in dataset.columns if not column.is_derived]
    columns = [DraftColumn(one.name, one.type, tuple(one.spellings), optional=one.optional) for one in declared]
    return binds_rightly(columns, draft)


def _overlaps(period: Period, key: str) -> bool:
    other = period_of_key(key)
    return other is not None and (other.holds(period) or period.holds(other))
