"""Stores a small home, made from the samples, for later versions to open.

Give the path of another version's `canovix` command to store a home of that version's format.
"""

import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

HOMES = Path(__file__).with_name("homes")

COMMANDS = [
    "ingest sample_unemployment sample_companies --accept",
    "findings sample_companies",
    "records sample_companies --key 9900001008 --set employees=125 --reason Confirmed",
]


def store_home(canovix):
    with tempfile.TemporaryDirectory() as folder:
        environment = {name: value for name, value in os.environ.items() if not name.startswith("CANOVIX_")}
        for command in ["init", *COMMANDS]:
            subprocess.run([canovix, *command.split()], cwd=folder, env=environment, check=True)
        with closing(sqlite3.connect(f"{folder}/.canovix/ledger.sqlite")) as ledger:
            (version,) = ledger.execute("SELECT version_num FROM canovix_format").fetchone()
        shutil.make_archive(str(HOMES / f"format_{version}"), "xztar", f"{folder}/.canovix")


if __name__ == "__main__":
    store_home(sys.argv[1] if sys.argv[1:] else Path(sys.executable).with_name("canovix"))
