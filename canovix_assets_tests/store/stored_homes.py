"""Stores a small home of the current format, made from the samples, for later versions to open."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from canovix_assets.store.schema import FORMAT_VERSION

HOMES = Path(__file__).with_name("homes")
SAMPLES = Path(__file__).parents[2] / "configs" / "samples"


def store_home():
    canovix = Path(sys.executable).with_name("canovix")
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(SAMPLES, f"{folder}/configs")
        environment = {name: value for name, value in os.environ.items() if not name.startswith("CANOVIX_")}
        for arguments in (["ingest", "sample_unemployment", "sample_companies"], ["findings", "sample_companies"]):
            subprocess.run([canovix, *arguments], cwd=folder, env=environment)
        shutil.make_archive(str(HOMES / f"format_{FORMAT_VERSION}"), "xztar", f"{folder}/.canovix")


if __name__ == "__main__":
    store_home()
