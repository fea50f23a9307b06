"""`canovix up`: starting Dagster's servers and the catalogue, and keeping them until told to stop."""

import gc
import logging
import os
import signal
import socket
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx
from filelock import FileLock, Timeout

from canovix_assets.alerts.delivery import deliver
from canovix_assets.alerts.health import record_definitions
from canovix_assets.config.loading import config_files
from canovix_assets.errors import ConfigError, Unavailable
from canovix_assets.orchestration.instance import prepare_instance, write_workspace
from canovix_assets.orchestration.naming import DEFINITIONS_MODULE, LOCATION
from canovix_assets.orchestration.processes import Processes
from canovix_assets.ports import LOOPBACK, listen, reachable
from canovix_assets.settings import Settings
from canovix_assets.store.home import Home
from canovix_assets.tuning import UNDER_UP

log = logging.getLogger(__name__)

#: How often the children and the configs are looked at.
LOOK_SECONDS = 2
#: How often Dagster is asked whether it has the definitions, and how often once a reload has failed to bring them.
HEALTH_SECONDS, RETRY_SECONDS = 10, 60
#: Python's own. The command line raises it, which suits only a process that soon exits.
_GC_THRESHOLD = 700
_DAGSTER_DEFAULTS = {
    # Staleness is counted in days, and each evaluation reads every asset.
    "FRESHNESS_DAEMON_INTERVAL_SECONDS": "300",
    # A backfill waits for definitions that are out of reach, and does not fail.
    "DAGSTER_BACKFILL_RETRY_DEFINITION_CHANGED_ERROR": "1",
}
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_RELOAD = f'mutation {{ reloadRepositoryLocation(repositoryLocationName: "{LOCATION}") {{ __typename }} }}'
_STATUS = f"""{{ entry: workspaceLocationEntryOrError(name: "{LOCATION}") {{
    ... on WorkspaceLocationEntry {{ locationOrLoadError {{ __typename }} }} }} }}"""


@dataclass(frozen=True)
class Supervisor:
    """Runs Dagster's code server, webserver and daemon, and the catalogue, as children of this process."""

    settings: Settings
    host: str
    port: int
    ui_port: int
    public: bool = False
    watch: bool = False

    @property
    def ui_url(self) -> str:
        return f"http://{LOOPBACK}:{self.ui_port}"

    @property
    def folder(self) -> Path:
        return self.settings.home / "dagster"

    @property
    def log(self) -> Path:
        return self.settings.home / "logs" / "up.log"

    def run(self, on_ready: Callable[[], None]) -> None:
        """Return on Ctrl-C or SIGTERM, and raise when a child dies. Either way nothing is left running."""
        self._check_ports()
        self.folder.mkdir(exist_ok=True)
        gc.set_threshold(_GC_THRESHOLD)
        _interrupt_once()
        with suppress(KeyboardInterrupt), ExitStack() as stack:
            stack.enter_context(self._only_one())
            prepare_instance(self.folder, self.watch)
            # Not in the home, whose path may be longer than a socket's can be.
            sockets = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="canovix-")))
            processes = stack.enter_context(closing(Processes(self.log)))
            reloader = stack.enter_context(closing(Reloader(self.settings, self.ui_url)))
            self._start(processes, sockets / "code", reloader)
            on_ready()
            while True:
                time.sleep(LOOK_SECONDS)
                processes.check()
                reloader.look()

    def _start(self, processes: Processes, code_socket: Path, reloader: "Reloader") -> None:
        def start(name: str, *arguments: Sequence[object]) -> None:
            command = [str(argument) for group in arguments for argument in group]
            processes.start(name, [sys.executable, "-m", *command], self.folder, self._environment())

        def wait_until(is_ready: Callable[[], bool]) -> None:
            while not is_ready():
                processes.check()
                time.sleep(0.2)

        quiet = ["--log-level", "warning"]
        workspace = ["--workspace", write_workspace(self.folder, code_socket)]
        code = ["--socket", code_socket, "--module-name", DEFINITIONS_MODULE, "--location-name", LOCATION]
        catalogue = ["--host", self.host, "--port", self.port, "--no-link", *(["--public"] if self.public else [])]
        start("Dagster's code server", ["dagster", "code-server", "start"], code, quiet)
        start("The catalogue", ["canovix_assets", "serve"], catalogue)
        # The socket appears once the definitions are loaded, and the other two ask for them as they start.
        wait_until(code_socket.exists)
        # The Dagster UI has no login, so no option puts it anywhere but on loopback.
        address = ["--host", LOOPBACK, "--port", self.ui_port]
        start("The Dagster UI", ["dagster_webserver", "--dagster-log-level", "warning"], address, workspace)
        start("Dagster's daemon", ["dagster._daemon", "run"], workspace, quiet)
        wait_until(lambda: reloader.ui_answers() and _is_listening(self.host, self.port))

    def _environment(self) -> dict[str, str]:
        environment = {"CANOVIX_UI_URL": self.ui_url, **_DAGSTER_DEFAULTS, **os.environ}
        environment["CANOVIX_HOME"] = str(self.settings.home)
        environment["CANOVIX_CONFIGS"] = str(self.settings.configs)
        environment["DAGSTER_HOME"] = str(self.folder)
        environment[UNDER_UP] = "1"
        if self.watch:
            environment["CANOVIX_WATCH"] = "1"
        return environment

    def _check_ports(self) -> None:
        if self.port == self.ui_port:
            raise ConfigError(f"--port and --ui-port are both {self.port}. Give each a port of its own.")
        listen(LOOPBACK, self.ui_port, "--ui-port").close()
        listen(self.host, self.port).close()

    def _only_one(self) -> AbstractContextManager[object]:
        lock = FileLock(self.folder / "up.lock")
        try:
            return lock.acquire(blocking=False)
        except Timeout:
            raise Unavailable(
                f"`canovix up` is already running on {self.settings.home}. Stop that one first."
            ) from None


class Reloader:
    """Has Dagster load the definitions again when the configs change, or when their server has died."""

    def __init__(self, settings: Settings, ui_url: str, health_seconds: float = HEALTH_SECONDS) -> None:
        self._settings = settings
        self._ui_url = ui_url
        self._health_seconds = health_seconds
        # One client for good: each new one builds a TLS context of about 700 kB, which waits for the collector.
        self._client = httpx.Client(base_url=ui_url, timeout=300, trust_env=False)
        self._loaded = self._seen = self._config_times()
        self._next_check = time.monotonic() + health_seconds
        #: What the ledger was last told. None until the first check.
        self._was_loaded: bool | None = None

    def close(self) -> None:
        self._client.close()

    def ui_answers(self) -> bool:
        with suppress(httpx.HTTPError):
            return self._client.get("/server_info").is_success
        return False

    def look(self) -> None:
        """Reload if there is a reason to. A fault is left for the next look."""
        with suppress(httpx.HTTPError, OSError, Unavailable):
            before, self._seen = self._seen, self._config_times()
            # Two looks must agree, so that a file being saved, or a run of `onboard`, costs one reload.
            if self._seen == before and self._seen != self._loaded:
                log.info("The configs have changed, so the definitions are loaded again")
                self._ask(_RELOAD)
                self._loaded = self._seen
                self._check_health()
            elif time.monotonic() >= self._next_check:
                self._check_health()

    def _check_health(self) -> None:
        """Bring back a code server that has died. If that fails no sensor runs, so the alert is sent from here."""
        self._next_check = time.monotonic() + self._health_seconds
        is_loaded = self._has_definitions()
        if not is_loaded:
            self._ask(_RELOAD)
            is_loaded = self._has_definitions()
        if is_loaded and self._was_loaded:
            return
        with closing(Home.open(self._settings)) as home:
            record_definitions(home, is_loaded)
            deliver(home, self._settings, self._ui_url)
        self._was_loaded = is_loaded
        if not is_loaded:
            self._next_check = time.monotonic() + RETRY_SECONDS

    def _has_definitions(self) -> bool:
        entry = self._ask(_STATUS).get("entry") or {}
        location = entry.get("locationOrLoadError") or {}
        return location.get("__typename") != "PythonError"

    def _config_times(self) -> dict[Path, int]:
        times: dict[Path, int] = {}
        for files in config_files(self._settings.configs).values():
            times |= {file: file.stat().st_ctime_ns for file in files if file.exists()}
        return times

    def _ask(self, query: str) -> dict[str, Any]:
        answer = self._client.post("/graphql", json={"query": query}).raise_for_status()
        return answer.json().get("data") or {}


def _is_listening(host: str, port: int) -> bool:
    with suppress(OSError), socket.create_connection((reachable(host), port), 1):
        return True
    return False


def _interrupt_once() -> None:
    """Turn the first signal to stop into KeyboardInterrupt. A second must not cut short the children's stopping."""

    def interrupt(*_: object) -> None:
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    for number in _STOP_SIGNALS:
        # `nohup` has asked for a hang-up to be ignored.
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, interrupt)
