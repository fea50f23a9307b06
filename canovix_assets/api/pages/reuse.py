"""Taking a view elsewhere: as a command, as Python, and as a citation."""

import json
import shlex
from dataclasses import dataclass

from canovix_assets.api.pages.frame import edition
from canovix_assets.api.pages.links import CITED, Link
from canovix_assets.api.pages.rendering import day
from canovix_assets.querying.datasets import DatasetRows
from canovix_assets.querying.query import Pairs
from canovix_assets.store.schema import now


@dataclass(frozen=True)
class Reuse:
    site: str
    is_public: bool
    rows: DatasetRows

    def curl(self, endpoint: str, pairs: Pairs) -> str:
        key = "" if self.is_public else '-H "Authorization: Bearer $CANOVIX_KEY" \\\n  '
        return f"curl {key}{shlex.quote(self._url(endpoint, pairs))}"

    def python(self, pairs: Pairs) -> str:
        url = f"url = {json.dumps(self._url('export.parquet', pairs))}"
        if self.is_public:
            return f"import pandas as pd\n\n{url}\nrows = pd.read_parquet(url)"
        key = 'key = {"Authorization": "Bearer " + os.environ["CANOVIX_KEY"]}'
        return f"import os\nimport pandas as pd\n\n{url}\n{key}\nrows = pd.read_parquet(url, storage_options=key)"

    def pinned(self, page: str, here: Link) -> Link:
        run = self.rows.runs[-1]
        return here.having(release=run.release, **{CITED: edition(run)}).at(
            f"{self.site}/datasets/{run.dataset_id}{page}"
        )

    def citation(self, link: Link) -> str:
        stored, run = self.rows.stored, self.rows.runs[-1]
        release = "" if stored.kind == "single" else f", release {run.release}"
        publisher = f"{stored.publisher}. " if stored.publisher else ""
        return f"{publisher}{stored.title}{release}. Cleaned by Canovix. Retrieved {day(now())} from {link}"

    def _url(self, endpoint: str, pairs: Pairs) -> str:
        return str(Link(f"{self.site}/v1/datasets/{self.rows.stored.id}/{endpoint}", pairs))
