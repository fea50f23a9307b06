"""Dating a local file whose name gives no period by the title printed above its table."""

import logging
import tempfile
from pathlib import Path

from canovix_assets.config.dataset import Dataset
from canovix_assets.digests import digest
from canovix_assets.disk import replacing
from canovix_assets.errors import Refused
from canovix_assets.limits import check_file_size
from canovix_assets.normalize.periods import Period, period_of_key, title_period
from canovix_assets.sources.offer import OfferedFile

log = logging.getLogger(__name__)


def period_in_title(home: Path, dataset: Dataset, file: OfferedFile) -> Period | None:
    """The one period that the titles of the dataset's tables in this file give.

    The answer is kept in the home, so that each poll and ingest does not read the file again.
    """
    if file.path is None:
        return None
    kept = home / "titles" / digest(dataset.id, file.url, file.token, dataset.format.model_dump_json())
    if not kept.exists():
        period = _read_period(dataset, file, file.path)
        log.info("%s: the title in a file gives the period %s", dataset.id, period and period.key)
        # No answer is not kept, since an edit of the config's columns may find the table.
        if period is None:
            return None
        kept.parent.mkdir(parents=True, exist_ok=True)
        with replacing(kept) as pending:
            pending.write_text(period.key)
    return period_of_key(kept.read_text())


def _read_period(dataset: Dataset, file: OfferedFile, path: Path) -> Period | None:
    from canovix_assets.pipeline.opening import open_tables

    with tempfile.TemporaryDirectory(prefix="canovix-") as scratch:
        try:
            check_file_size(file.name, file.size or 0)
            tables, _ = open_tables(path, dataset, Path(scratch))
        except Refused:
            return None
    periods = {title_period(table.located.title or "") for table in tables}
    return periods.pop() if len(periods) == 1 else None
