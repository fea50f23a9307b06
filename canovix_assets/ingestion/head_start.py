"""Archiving a large new file on the core that would be idle while the rest of Canovix is imported."""

import glob
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from canovix_assets.config.dataset import Dataset
from canovix_assets.limits import MAX_FILE_BYTES
from canovix_assets.store.files import LARGE_BYTES, Copy


@contextmanager
def head_start(home: Path, dataset: Dataset | None) -> Iterator[dict[Path, Copy]]:
    """Yields the copy that is under way, if any, by its source. This is a guess: the ingest meets any fault itself."""
    copies = {}
    with ExitStack() as stack:
        with suppress(OSError):
            if dataset and (source := _likely_new(home, dataset)):
                home.mkdir(mode=0o700, parents=True, exist_ok=True)
                (home / "scratch").mkdir(exist_ok=True)
                staging = tempfile.TemporaryDirectory(dir=home / "scratch", ignore_cleanup_errors=True)
                copies[source] = Copy(source, Path(stack.enter_context(staging)))
        yield copies


def _likely_new(home: Path, dataset: Dataset) -> Path | None:
    """The ledger is not open yet, but the dataset's work folder changes whenever a file is archived."""
    work = home / "work" / dataset.id
    since = work.stat().st_mtime_ns if work.exists() else 0
    names = glob.glob(next(iter(dataset.source.paths), ""), root_dir=dataset.file.parent, recursive=True)  # noqa: PTH207
    for path in (dataset.file.parent / name for name in names):
        if LARGE_BYTES <= (status := path.stat()).st_size <= MAX_FILE_BYTES and status.st_ctime_ns > since:
            return path.resolve()
    return None
