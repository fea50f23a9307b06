"""The files that a `path` source matches."""

import glob
import re
from itertools import takewhile
from pathlib import Path

from canovix_assets.config.dataset import Dataset, Releases
from canovix_assets.digests import digest
from canovix_assets.errors import Refused
from canovix_assets.normalize.periods import period_key
from canovix_assets.phrases import legible
from canovix_assets.sources.editions import gather, single_offer
from canovix_assets.sources.offer import Offer, OfferedFile, may_be_table


def local_file(path: Path, name: str) -> OfferedFile:
    if not path.is_file():
        raise Refused(f"There is no file {path}.")
    stat = path.stat()
    # The inode's change time also catches a copy that keeps the size and the modification time.
    token = digest(stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
    return OfferedFile(legible(name), path.resolve().as_uri(), token, path.resolve(), stat.st_size)


def local_offer(dataset: Dataset, pattern: str) -> Offer:
    root, paths = _matches(dataset.file.parent, Path(pattern).expanduser())
    files = [local_file(path, path.relative_to(root).as_posix()) for path in paths]
    files = [file for file in files if re.search(dataset.source.resource or "", file.name)]
    if not files:
        narrowed = f" and source.resource {dataset.source.resource!r}" if dataset.source.resource else ""
        raise Refused(f"No file matches {pattern!r}{narrowed}. The path is relative to {dataset.file.parent}.")
    # With no likelier file, the reader gets to say what these are.
    tables = [file for file in files if may_be_table(file.name)] or files
    skipped = [f"{file.name}: not a table" for file in files if not may_be_table(file.name) and tables is not files]
    if dataset.kind is Releases.SINGLE:
        return single_offer(dataset, [(period_key(file.name) or "", file) for file in tables], skipped)
    return gather(dataset, [(_release_key(dataset, file, root), file) for file in tables], skipped)


def _matches(folder: Path, pattern: Path) -> tuple[Path, list[Path]]:
    """The folder above the first wildcard, and the files below it that match, oldest first."""
    if (folder / pattern).is_file():
        return (folder / pattern).parent, [folder / pattern]
    fixed = list(takewhile(lambda part: not glob.has_magic(part), pattern.parts[:-1]))
    root = folder.joinpath(*fixed)
    names = glob.glob("/".join(pattern.parts[len(fixed) :]), root_dir=root, recursive=True)  # noqa: PTH207
    # Excel keeps a `~$` lock file beside each open workbook.
    paths = [path for name in names if (path := root / name).is_file() and not path.name.startswith("~$")]
    return root, sorted(paths, key=lambda path: (path.stat().st_mtime_ns, path))


def _release_key(dataset: Dataset, file: OfferedFile, root: Path) -> str:
    key = period_key(f"{root.name}/{file.name}")
    if key is None:
        raise Refused(
            f"{file.name} names no period, and {dataset.id} has `releases: {dataset.kind}`. Put one in the name of "
            "the file or its folder (2024, 2024-03, martie-2024), or load it with --file and --release."
        )
    return key
