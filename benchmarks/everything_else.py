"""Time the commands, endpoints and pages that no other script does, on a small home and on a large one.

Each home holds two releases of a made-up company register, with history and organisations.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ingest_speed import CANOVIX, in_child, timed

COMMANDS = [
    "ingest bench",
    "list",
    "quality bench",
    "query SELECT judet, count(*) FROM silver.bench GROUP BY ALL",
    "query --format=csv FROM silver.bench",
    "query --format=json FROM silver.bench",
    "query FROM silver.bench",
    "explain bench --row 500",
    "findings bench",
    "records bench",
    "records bench --as-of 2023",
    "records bench --changes",
    "records bench --key J0 --key 10004 --set numar=1 --reason checked",
    "entities search agro 12345",
    "entities show 10004",
    "entities set 10004 name=Alfa --reason checked",
    "metadata bench",
    "metadata bench -o {scratch}/package",
    "clean {file} -o {scratch}/out.parquet",
    "clean {file} -o {scratch}/out.csv",
    "clean {file} -o {scratch}/out.xlsx",
    "verify",
    "backup {scratch}/backup",
    "rebuild",
    "prune",
]
#: These have a home and a folder of configs to themselves.
APART = ["restore {scratch}/backup", "remove bench --yes", "scaffold {file}", "onboard {folder}/data"]
_API = """ /rows /rows?q=mures /rows?q=bistrita /rows?judet=cluj /rows?sort=denumire /aggregate?group_by=judet
    /aggregate?group_by=denumire /quality /quarantine /provenance?row=500 /findings /records /records?as_of=2023
    /changes /croissant /datapackage /export.csv /export.parquet /export.xlsx"""
_PAGES = "?q=agro /about /trace?row=500 /totals?group_by=judet /quality /quarantine /changes"
PATHS = [
    *("/v1/datasets", "/v1/entities", "/v1/entities?q=agro+12345", "/v1/entities/10004", "/v1/queue"),
    *(f"/v1/datasets/bench{path}" for path in ["", *_API.split()]),
    *("/", "/docs", "/queue", "/entities", "/entities?q=agro", "/entities/RO10004"),
    *(f"/datasets/bench{path}" for path in ["", *_PAGES.split()]),
]


def environment(home: Path, configs: Path) -> dict[str, str]:
    return {"CANOVIX_HOME": str(home), "CANOVIX_CONFIGS": str(configs), "CANOVIX_PORTAL_URL": "http://127.0.0.1:9"}


def commands(folder: Path, scratch: Path) -> Iterator[tuple[str, str]]:
    own, apart = environment(scratch / "home", folder), environment(scratch / "apart", scratch / "drafts")
    for command in (*COMMANDS, *APART):
        words = command.format(folder=folder, scratch=scratch, file=folder / "data/firme-2024.csv").split()
        if words[0] == "query":
            sql = 2 if words[1].startswith("--") else 1
            words[sql:] = [" ".join(words[sql:])]
        timing = timed([CANOVIX, *words], apart if command in APART else own)
        yield command, f"{timing.seconds:.2f} s ({timing.cpu_seconds:.2f}), {timing.megabytes:,.0f} MB"
    timing = timed([sys.executable, "-c", "import canovix_assets; canovix_assets.read('bench')"], own)
    yield "canovix.read", f"{timing.seconds:.2f} s ({timing.cpu_seconds:.2f}), {timing.megabytes:,.0f} MB"


def requests(folder: Path, scratch: Path) -> Iterator[tuple[str, str]]:
    from api_speed import serving

    os.environ.update(environment(scratch / "home", folder))
    with serving() as server:
        for path in PATHS:
            times = (server.timed(path) for _ in range(1 if "export" in path else 2))
            shown = ", then ".join(f"{wall:,.0f} ms ({cpu:,.0f})" for wall, cpu in times)
            yield f"GET {path}", f"{shown}, {server.megabytes():,.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000, 1_000_000])
    parser.add_argument("--keep", type=Path, help="a folder that keeps the made-up files and the homes")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        root = (options.keep or Path(temporary)).absolute()
        homes = [(root / f"register-{rows}", Path(tempfile.mkdtemp(dir=root))) for rows in options.rows]
        for rows, (folder, _) in zip(options.rows, homes, strict=True):
            if not folder.exists():
                in_child(f"from history_speed import *; write({rows}, Path({str(folder)!r}))")
        print("| Wall time (CPU), memory |", " | ".join(f"{rows:,} rows" for rows in options.rows), "|")
        print("|---" * (len(homes) + 1) + "|")
        for cells in zip(*(commands(*home) for home in homes), strict=True):
            print(f"| {cells[0][0]} |", " | ".join(figure for _, figure in cells), "|", flush=True)
        # One server at a time, and only now: it is reached through modules that would add to each command's memory.
        for cells in zip(*[list(requests(*home)) for home in homes], strict=True):
            print(f"| {cells[0][0]} |", " | ".join(figure for _, figure in cells), "|")


if __name__ == "__main__":
    main()
