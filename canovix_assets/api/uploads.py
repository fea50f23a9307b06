"""Files that signed-in visitors are cleaning. Each is held for a while in the scratch folder, and then deleted."""

import re
import secrets
import shutil
import weakref
from contextlib import ExitStack
from threading import Lock, Timer
from typing import IO

import yaml

from canovix_assets.api.responses import HttpError
from canovix_assets.config.loading import config_files, load_config
from canovix_assets.ingestion.ingest import ingest
from canovix_assets.ingestion.options import Options
from canovix_assets.onboarding.candidates import as_id
from canovix_assets.onboarding.config_text import unused
from canovix_assets.onboarding.trial import Trial, try_file
from canovix_assets.querying.child_process import ChildPool, Stopped
from canovix_assets.semantics.personal import redact
from canovix_assets.settings import Settings
from canovix_assets.steps import follow
from canovix_assets.store import catalog
from canovix_assets.store.home import Home

MOST_MEGABYTES = 50
HELD_MINUTES = 30
_MOST_HELD = 16
_LONGEST_NAME = 80


class Upload:
    """One file, and what has been tried on it."""

    def __init__(self, home: Home, account: str, name: str, content: IO[bytes]) -> None:
        self.id = secrets.token_hex(16)
        #: Only the visitor who sent it may open it.
        self.account = account
        #: The package and resource of its line in the queue, if it was opened from there.
        self.queued_as: tuple[str, str] | None = None
        self.trials: dict[tuple[int | None, bool], Trial] = {}
        cleanup = ExitStack()
        self.delete = weakref.finalize(self, cleanup.close)
        self.folder = cleanup.enter_context(home.scratch())
        self.path = self.folder / "file" / _safe_name(name)
        self.path.parent.mkdir()
        with self.path.open("wb") as file:
            shutil.copyfileobj(content, file)


def _safe_name(name: str) -> str:
    """A name that is no path, no glob, no config's and no person's number. Its end is kept, for its extension."""
    (name,) = redact([re.split(r"[/\\]", name)[-1].encode(errors="replace").decode()])
    name = re.sub(r"[^\w .,()-]", "_", name).encode()[-_LONGEST_NAME:].decode(errors="ignore").lstrip(". _") or "file"
    return f"{name}.txt" if name.lower().endswith((".yaml", ".yml")) else name


class Uploads:
    def __init__(self, home: Home, seconds: float, megabytes: int) -> None:
        self._home = home
        self.workers = ChildPool(seconds, megabytes, _warm_up)
        self._held: dict[str, Upload] = {}
        self._lock = Lock()

    def add(self, account: str, name: str, content: IO[bytes]) -> Upload:
        """Hold a file for HELD_MINUTES. When too many are held, the oldest goes."""
        upload = Upload(self._home, account, name, content)
        with self._lock:
            self._held[upload.id] = upload
            surplus = list(self._held)[:-_MOST_HELD]
        for upload_id in surplus:
            self.remove(upload_id)
        expiry = Timer(HELD_MINUTES * 60, self.remove, [upload.id])
        expiry.daemon = True
        expiry.start()
        return upload

    def find(self, account: str, upload_id: str) -> Upload:
        upload = self._held.get(upload_id)
        if upload is None or upload.account != account:
            raise HttpError(410, "The file is no longer held. Choose it again.")
        return upload

    def remove(self, upload_id: str) -> None:
        with self._lock:
            upload = self._held.pop(upload_id, None)
        if upload:
            upload.delete()

    def remove_all(self) -> None:
        for upload_id in list(self._held):
            self.remove(upload_id)

    def trial(self, upload: Upload, choice: int | None, is_long: bool) -> Trial:
        """What a choice of table and form gives, worked out once, in a child process under the limits."""
        if (choice, is_long) not in upload.trials:
            try:
                with self.workers.child() as call:
                    trial = call(try_file, upload.path, choice, is_long, upload.folder)
            except Stopped:
                raise HttpError(
                    422,
                    "This file cannot be cleaned here within {seconds:g} s and {megabytes:,} MB. "
                    "`canovix clean` has no such limits.",
                    seconds=self.workers.seconds,
                    megabytes=self.workers.megabytes,
                ) from None
            upload.trials[choice, is_long] = upload.trials[trial.choice, is_long] = trial
        return upload.trials[choice, is_long]


def _warm_up() -> None:
    """To find this function, the child imports all that a trial needs."""


def keep_as_dataset(home: Home, settings: Settings, upload: Upload, trial: Trial, about: dict[str, str]) -> str:
    """Copy the file into the project, write a config for the trial's table, and load it. Returns the dataset's id.

    The config stays even if the load is not published. `about` has its `title`, and may have its `publisher` and
    `licence`.
    """
    with home.lock("onboarding"):
        taken = {*config_files(settings.configs), *(each.id for each in catalog.datasets(home)), *catalog.removed(home)}
        dataset_id = unused(as_id(about["title"]), taken)
        settings.configs.mkdir(parents=True, exist_ok=True)
        copy = settings.configs / "uploads" / f"{dataset_id}-{upload.id[:8]}" / upload.path.name
        copy.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        shutil.copyfile(upload.path, copy)
        source = {"path": copy.relative_to(settings.configs).as_posix()}
        text = yaml.safe_dump({**about, "source": source, **trial.config}, allow_unicode=True, sort_keys=False)
        file = settings.configs / f"{dataset_id}.yaml"
        with file.open("x", encoding="utf-8") as config:
            config.write(text)
    ingest(home, load_config(file), Options(), settings)
    follow(home, dataset_id, settings=settings)
    return dataset_id
