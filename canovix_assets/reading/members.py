"""Which members of a ZIP archive are read."""

import zipfile
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from canovix_assets.errors import Refused
from canovix_assets.reading.grid import Skipped

# The parts of a shapefile or a saved web page, and notes. Some are text, and would pass for tables.
_COMPANIONS = (".shp", ".shx", ".dbf", ".prj", ".qpj", ".cpg", ".qml", ".sld", ".css", ".js", ".md", "thumbs.db")

Member = tuple[str, zipfile.ZipInfo]


def sort_members(
    archive: zipfile.ZipFile, parent: str | None, choice: str | None
) -> tuple[list[Member], list[Skipped]]:
    """Those to read, each named from the outermost archive down, and those to leave out."""
    wanted, skipped = [], []
    for entry in archive.infolist():
        name = f"{parent}/{entry.filename}" if parent else entry.filename
        # macOS packs a shadow of each file, with its Finder settings.
        if name.endswith("/") or PurePosixPath(name).name.startswith(("._", ".DS_Store")):
            continue
        if name.lower().endswith(_COMPANIONS) and not choice:
            skipped.append(Skipped(name, "a companion file"))
        elif not _is_chosen(name, choice):
            skipped.append(Skipped(name, "not the chosen member"))
        elif entry.flag_bits & 1:
            raise Refused(f"{name} in the archive is protected by a password. Unpack it first.")
        else:
            wanted.append((name, entry))
    return wanted, skipped


def _is_chosen(name: str, choice: str | None) -> bool:
    """A member is chosen by its path, its file name or a glob of either. An inner archive leads to its members."""
    if choice is None or choice.startswith(f"{name}/") or any(choice == str(up) for up in PurePosixPath(name).parents):
        return True
    return any(spelling == choice or fnmatchcase(spelling, choice) for spelling in (name, PurePosixPath(name).name))
