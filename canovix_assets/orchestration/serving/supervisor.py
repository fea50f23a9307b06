"""Starting Dagster and the catalogue, and keeping them until told to stop."""

import os
import signal
import socket
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, closing, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
from filelock import FileLock, Timeout

from canovix_assets.errors import ConfigError, Unavailable
from canovix_assets.orchestration.serving.instance import prepare_instance, project_file
from canovix_assets.orchestration.serving.processes import Processes
from canovix_assets.orchestration.serving.reloading import Reloader
from canovix_assets.ports import LOOPBACK, listen, reachable
from canovix_assets.settings import Settings

LOOK_SECONDS = 2
_DAGSTER_DEFAULTS = {
    # Staleness is counted in days, and each evaluation reads every asset.
    "FRESHNESS_DAEMON_INTERVAL_SECONDS": "300",
    # A backfill waits for definitions that are out of reach, and does not fail.
    "DAGSTER_BACKFILL_RETRY_DEFINITION_CHANGED_ERROR": "1",
}
_STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@dataclass(frozen=True)
class Supervisor:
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
        """Returns on Ctrl-C or SIGTERM, and raises when a child dies. Either way nothing is left running."""
        self._check_ports()
        self.folder.mkdir(exist_ok=True)
        _interrupt_once()
        with suppress(KeyboardInterrupt), self._only_one():
            prepare_instance(self.folder, self.watch)
            with closing(Processes(self.log)) as processes:
                self._keep(processes, on_ready)

    def _keep(self, processes: Processes, on_ready: Callable[[], None]) -> None:
        reloader = Reloader(self.settings.configs, self.ui_url)
        for name, arguments in self._commands().items():
            processes.start(name, [sys.executable, "-m", *map(str, arguments)], self.folder, self._environment())
        while not (_answers(f"{self.ui_url}/server_info") and _is_listening(self.host, self.port)):
            processes.check()
            time.sleep(0.2)
        on_ready()
        while True:
            time.sleep(LOOK_SECONDS)
            processes.check()
            reloader.look()

    def _commands(self) -> dict[str, Sequence[object]]:
        # The Dagster UI has no login, so no option puts it anywhere but on loopback.
        ui = ["--workspace", project_file("workspace.yaml"), "--host", LOOPBACK, "--port", self.ui_port]
        catalogue = ["--host", self.host, "--port", self.port, "--no-link", *["--public"] * self.public]
        return {
            "Dagster": ["dagster", "dev", *ui, "--log-level", "warning"],
            "The catalogue": ["canovix_assets", "serve", *catalogue],
        }

    def _environment(self) -> dict[str, str]:
        defaults = {"CANOVIX_UI_URL": self.ui_url, **_DAGSTER_DEFAULTS}
        places = {
            "CANOVIX_HOME": self.settings.home,
            "CANOVIX_CONFIGS": self.settings.configs,
            "DAGSTER_HOME": self.folder,
        }
        watch = {"CANOVIX_WATCH": "1"} if self.watch else {}
        return {**defaults, **os.environ, **{name: str(path) for name, path in places.items()}, **watch}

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


def _is_listening(host: str, port: int) -> bool:
    with suppress(OSError), socket.create_connection((reachable(host), port), 1):
        return True
    return False


def _answers(url: str) -> bool:
    with suppress(httpx.HTTPError):
        return httpx.get(url, trust_env=False).is_success
    return False


def _interrupt_once() -> None:
    """A second Ctrl-C must not cut short the stopping of the children."""

    def interrupt(*_: object) -> None:
        for number in _STOPS:
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    for number in _STOPS:
        # `nohup` has asked for a hang-up to be ignored.
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, interrupt)
