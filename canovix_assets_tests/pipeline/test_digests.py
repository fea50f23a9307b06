"""What is served of every drawing and real file, as a digest each, so that no change of result goes unseen.

A stored run is made again only when `PIPELINE_VERSION` is raised. So when a digest changes, look at the new rows, raise
the version, and record them:

    python -m canovix_assets_tests.pipeline.test_digests
"""

import argparse
import hashlib
import json
import re
import sys
import tempfile
from pathlib import Path

import pytest

import canovix_assets as canovix
from canovix_assets.pipeline.job import PIPELINE_VERSION
from canovix_assets_tests.pipeline.test_cases import CASES, config_of, saved

RECORD = Path(__file__).with_name("digests.json")
RECORDED = json.loads(RECORD.read_text("utf-8"))
SHARED = Path(__file__).parents[3] / "shared"
DRAWINGS = {case["name"]: case for case in CASES}
REAL_FILES = {
    file.relative_to(SHARED).as_posix(): file
    for folder in ("corpus/files", "budgets/files")
    for file in sorted((SHARED / folder).glob("*"))
}


def digest_of(name, folder):
    """A digest of the served table, with its names and types, and of which rows were left out and why."""
    try:
        if name in DRAWINGS:
            cleaned = canovix.clean(saved(DRAWINGS[name], folder / "case"), **config_of(DRAWINGS[name]))
        else:
            cleaned = canovix.clean(REAL_FILES[name])
    except canovix.Refused as refusal:
        return "refused: " + ", ".join(problem.code for problem in refusal.problem.walk())
    types = [f"{field.name} {field.type}" for field in cleaned.table.schema]
    left_out = cleaned.quarantine.select(["_row", "reason_codes"])
    text = json.dumps([types, cleaned.table.to_pydict(), left_out.to_pydict()], default=str)
    # Each call masks personal numbers with a secret of its own.
    text = re.sub("CNP-[a-p]{20}", "CNP", text)
    return f"{len(cleaned.table)} rows: {hashlib.sha256(text.encode()).hexdigest()[:12]}"


def test_the_record_is_of_this_version_and_has_every_drawing():
    assert RECORDED["pipeline_version"] == PIPELINE_VERSION
    assert DRAWINGS.keys() <= RECORDED["digests"].keys()


@pytest.mark.parametrize("name", RECORDED["digests"])
def test_the_same_version_serves_the_same_rows(name, tmp_path):
    if name not in DRAWINGS and name not in REAL_FILES:
        pytest.skip("the real files are not beside this checkout")
    assert digest_of(name, tmp_path) == RECORDED["digests"][name], __doc__


def record():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--unreleased", action="store_true", help="no home has runs of this version, so it may stay")
    is_unreleased = parser.parse_args().unreleased
    before = RECORDED["digests"]
    with tempfile.TemporaryDirectory() as folder:
        now = {name: digest_of(name, Path(folder)) for name in (*DRAWINGS, *REAL_FILES)}
    changed = [name for name in now if before.get(name, now[name]) != now[name]]
    for name in changed:
        print(f"{name}: {before[name]} -> {now[name]}")
    if changed and RECORDED["pipeline_version"] == PIPELINE_VERSION and not is_unreleased:
        sys.exit("Nothing was recorded. Raise PIPELINE_VERSION, so that stored runs are made again.")
    # Without the real files, their digests stay as they are.
    kept = {} if REAL_FILES else {name: digest for name, digest in before.items() if "/" in name}
    content = {"pipeline_version": PIPELINE_VERSION, "digests": kept | now}
    RECORD.write_text(json.dumps(content, indent=1, sort_keys=True, ensure_ascii=False) + "\n", "utf-8")


if __name__ == "__main__":
    record()
