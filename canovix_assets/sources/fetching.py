"""Bringing a whole file into a folder, or nothing at all."""

import errno
import re
import shutil
import uuid
from pathlib import Path

from canovix_assets.errors import Refused, Unavailable
from canovix_assets.settings import Settings
from canovix_assets.sources.offer import OfferedFile
from canovix_assets.sources.room import require_room


def fetch(file: OfferedFile, folder: Path, settings: Settings) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    require_room(file.name, file.size or 0, folder)
    target = folder / uuid.uuid4().hex
    try:
        _bring(file, target, settings)
    except BaseException as fault:
        target.unlink(missing_ok=True)
        if isinstance(fault, OSError):
            kind = Unavailable if fault.errno in (errno.ENOSPC, errno.EDQUOT) else Refused
            raise kind(f"{file.name} cannot be copied into {folder}: {fault}.") from None
        raise
    return target


def fetch_by_name(file: OfferedFile, folder: Path, settings: Settings) -> Path:
    """Under its published name, which refusals quote."""
    return fetch(file, folder, settings).rename(folder / (re.sub(r"[/\0]", "_", file.name)[-60:].lstrip(".") or "file"))


def _bring(file: OfferedFile, target: Path, settings: Settings) -> None:
    if file.path:
        shutil.copyfile(file.path, target)
    else:
        from canovix_assets.sources.download import download

        download(file, target, settings)
