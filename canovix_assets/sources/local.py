"""The files that a `path` source matches."""

import glob
import os
from collections.abc import Callable
from itertools import takewhile
from pathlib import Path

from canovix_assets.config.dataset import Dataset, Releases
from canovix_assets.digests import digest
from canovix_assets.errors import Refused
from canovix_assets.normalize.periods import Period, path_period
from canovix_assets.phrases import legible
from canovix_assets.problems import ProblemKind
from canovix_assets.sources.offer import Offer, OfferedFile, SkippedFile, may_be_table
from canovix_assets.sources.releases import ONLY_LEGENDS, DatedFile, arrange, is_legend, matches, without_spare_formats

NO_SUCH_FILE = ProblemKind("no_such_file", "There is no file {path}.", public="The file does not exist.")
NO_FILE_MATCHES = ProblemKind(
    "no_file_matches",
    "No file matches {pattern!r}. The path is relative to {folder}.",
    public="No file matches the source's path.",
)
NO_FILE_MATCHES_RESOURCE = ProblemKind(
    "no_file_matches_resource",
    "No file matches {patterns:r} and source.resource {resource!r}. The path is relative to {folder}.",
    public="No file matches source.resource {resource!r}.",
)
UNDATED_FILE = ProblemKind(
    "undated_file",
    "{name} names no period, and {dataset} has `releases: {releases}`. Put one in the name of the file or its "
    "folder (2024, 2024-03, martie-2024), or load it with --file and --release.",
)


def local_file(path: Path, name: str) -> OfferedFile:
    """A file on this machine, under the name that the source gives it."""
    if not path.is_file():
        raise Refused(NO_SUCH_FILE(cells={"path": path}))
    stat, resolved = path.stat(), path.resolve()
    # The inode's change time also catches a copy that keeps the size and the modification time.
    token = digest(stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
    return OfferedFile(legible(name), resolved.as_uri(), token, resolved, stat.st_size)


#: Finds the period inside a file, which this package cannot read.
ReadPeriod = Callable[[Dataset, OfferedFile], Period | None]


def local_offer(dataset: Dataset, read_period: ReadPeriod | None = None) -> Offer:
    """The releases that the files of a `path` source make. `read_period` is asked about those with undated names."""
    source = dataset.source
    root, paths = _matching_paths(dataset)
    files = [local_file(path, path.relative_to(root).as_posix()) for path in paths]
    files = [file for file in files if matches(source.resource, file.name) and not is_legend(dataset, file.name)]
    if not files and source.resource is None:
        raise Refused(ONLY_LEGENDS(dataset=dataset.id))
    if not files:
        cells = {"patterns": source.paths, "folder": dataset.file.parent}
        raise Refused(NO_FILE_MATCHES_RESOURCE(resource=source.resource, cells=cells))

    skipped = []
    # With no likelier file, the reader gets to say what these are.
    if tables := [file for file in files if may_be_table(file.name)]:
        skipped = [SkippedFile(file.name, "not a table") for file in files if not may_be_table(file.name)]
        files = tables
    dated = [DatedFile(_period(dataset, root, file), file) for file in files]
    dated = without_spare_formats(dataset, dated, skipped)
    if dataset.kind is not Releases.SINGLE:
        dated = [DatedFile(period or _period_inside(dataset, file, read_period), file) for period, file in dated]
    legends = [DatedFile(_period(dataset, root, file), file) for file in _legends_beside(dataset, root, paths)]
    return arrange(dataset, dated + legends, skipped)


def _period_inside(dataset: Dataset, file: OfferedFile, read_period: ReadPeriod | None) -> Period:
    period = read_period(dataset, file) if read_period else None
    if period is None:
        raise Refused(UNDATED_FILE(name=file.name, dataset=dataset.id, releases=dataset.kind))
    return period


def _legends_beside(dataset: Dataset, root: Path, paths: list[Path]) -> list[OfferedFile]:
    """The files that `format.legend` matches in the data's folders, whether or not the glob takes them."""
    if dataset.format.legend is None:
        return []
    siblings = [path for folder in sorted({path.parent for path in paths}) for path in sorted(folder.iterdir())]
    names = {path: path.relative_to(root).as_posix() for path in siblings if not path.name.startswith((".", "~$"))}
    return [local_file(path, name) for path, name in names.items() if path.is_file() and is_legend(dataset, name)]


def _period(dataset: Dataset, root: Path, file: OfferedFile) -> Period | None:
    return path_period(file.name if dataset.kind is Releases.SINGLE else f"{root.name}/{file.name}")


def paths_matched(dataset: Dataset) -> list[Path]:
    """The files that the source's patterns match, even if they make no releases."""
    globs = [_glob(dataset.file.parent, Path(pattern).expanduser()) for pattern in dataset.source.paths]
    return [path.resolve() for _, paths in globs for path in paths if matches(dataset.source.resource, path.name)]


def _matching_paths(dataset: Dataset) -> tuple[Path, list[Path]]:
    """The folder that the files are named from, and the files, oldest first."""
    matched = []
    for pattern in dataset.source.paths:
        root, paths = _glob(dataset.file.parent, Path(pattern).expanduser())
        if not paths:
            raise Refused(NO_FILE_MATCHES(cells={"pattern": pattern, "folder": dataset.file.parent}))
        matched.append((root, paths))
    if len(matched) > 1:
        # The files of several patterns are named from the folder that holds them all.
        root = Path(os.path.commonpath([folder.resolve() for folder, _ in matched]))
        paths = [folder.resolve() / path.relative_to(folder) for folder, found in matched for path in found]
    return root, sorted(set(paths), key=lambda path: (path.stat().st_mtime_ns, path))


def _glob(folder: Path, pattern: Path) -> tuple[Path, list[Path]]:
    """The folder above the first wildcard, and the files below it that match."""
    if (folder / pattern).is_file():
        return (folder / pattern).parent, [folder / pattern]
    fixed = list(takewhile(lambda part: not glob.has_magic(part), pattern.parts[:-1]))
    root = folder.joinpath(*fixed)
    names = glob.glob("/".join(pattern.parts[len(fixed) :]), root_dir=root, recursive=True)  # noqa: PTH207
    paths = [root / name for name in names]
    # Excel keeps a `~$` lock file beside each open workbook.
    return root, [path for path in paths if path.is_file() and not path.name.startswith("~$")]
