"""Time `canovix findings` as a whole process, on a million rows and on a gigabyte, and take its peak memory."""

import argparse
import tempfile
from pathlib import Path

from ingest_speed import CANOVIX, in_child, timed

#: For each shape, the rows that make about a gigabyte.
GIGABYTE = {"registry": 14_300_000, "companies": 8_800_000, "balances": 8_900_000}


def measure(folder: Path, shape: str, rows: int) -> None:
    if not folder.exists():
        in_child(f"from shapes import *; write(SHAPES[{shape!r}], {rows}, Path({str(folder)!r}))")
    (file,) = (folder / "data").iterdir()
    with tempfile.TemporaryDirectory(dir=folder) as home:
        environment = {"CANOVIX_HOME": home, "CANOVIX_CONFIGS": str(folder), "ENABLE_DATA_QUALITY": "false"}
        timed([CANOVIX, "ingest", "bench"], environment)
        for name, target in (("dataset", "bench"), ("lone file", str(file))):
            timing = timed([CANOVIX, "findings", target], environment)
            print(
                f"{shape:10}{rows:11,} rows{file.stat().st_size / 1e6:6.0f} MB  as a {name:10}"
                f"{timing.seconds:7.1f} s{timing.cpu_seconds:7.1f} s of CPU{timing.megabytes:6.0f} MB of memory",
                flush=True,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", default=list(GIGABYTE), help=", ".join(GIGABYTE))
    parser.add_argument("--size", choices=["million", "gigabyte", "both"], default="both")
    parser.add_argument("--keep", type=Path, help="a folder in which the made-up files are kept for the next time")
    options = parser.parse_args()
    for size in ("million", "gigabyte") if options.size == "both" else (options.size,):
        for shape in options.shapes:
            rows = 1_000_000 if size == "million" else GIGABYTE[shape]
            with tempfile.TemporaryDirectory() as scratch:
                measure((options.keep or Path(scratch)).absolute() / f"{shape}-{rows}", shape, rows)


if __name__ == "__main__":
    main()
