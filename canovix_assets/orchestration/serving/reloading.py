"""Having Dagster load the definitions again when the configs change, or when their server has died."""

import time
from contextlib import suppress
from pathlib import Path

import httpx

from canovix_assets.config.loading import config_files

_RELOAD = "mutation { reloadWorkspace { __typename } }"
_LOCATIONS = "{ workspaceOrError { ... on Workspace { locationEntries { locationOrLoadError { __typename } } } } }"
HEALTH_SECONDS = 10


class Reloader:
    def __init__(self, configs: Path, ui_url: str) -> None:
        self._configs, self._url = configs, f"{ui_url}/graphql"
        self._loaded = self._seen = self._signs()
        self._checked_at = time.monotonic()

    def look(self) -> None:
        """It waits for two looks to agree, so that a file being saved, or a run of `onboard`, costs one reload."""
        with suppress(httpx.HTTPError, OSError):
            before, self._seen = self._seen, self._signs()
            if self._loaded != self._seen == before or self._has_died():
                self._ask(_RELOAD)
                self._loaded = self._seen

    def _signs(self) -> dict[Path, int]:
        files = (file for claims in config_files(self._configs).values() for file in claims)
        return {file: file.stat().st_ctime_ns for file in files if file.exists()}

    def _has_died(self) -> bool:
        if time.monotonic() - self._checked_at < HEALTH_SECONDS:
            return False
        self._checked_at = time.monotonic()
        return "PythonError" in self._ask(_LOCATIONS)

    def _ask(self, query: str) -> str:
        return httpx.post(self._url, json={"query": query}, timeout=300, trust_env=False).raise_for_status().text
