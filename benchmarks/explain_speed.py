"""Time `canovix explain` on a made-up company register, as a whole process, at its first, middle and last rows."""

import argparse
import tempfile
from pathlib import Path

from ingest_speed import CANOVIX, in_child, timed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=4_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--keep", type=Path, help="a folder in which the made-up file is kept for the next time")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).absolute() / f"companies-{options.rows}"
        if not folder.exists():
            in_child(f"from shapes import *; write(SHAPES['companies'], {options.rows}, Path({str(folder)!r}))")
        environment = {"CANOVIX_HOME": f"{scratch}/home", "CANOVIX_CONFIGS": str(folder)}
        timed([CANOVIX, "ingest", "bench"], environment)
        for row in served_rows(environment):
            command = [CANOVIX, "explain", "bench", "--row", row, "--json"]
            timing = min(timed(command, environment) for _ in range(options.repeats))
            print(f"row {row:>9}{timing.seconds:7.2f} s{timing.cpu_seconds:7.2f} s of CPU{timing.megabytes:7.0f} MB")


def served_rows(environment: dict[str, str]) -> list[str]:
    query = "SELECT quantile_disc(_row, [0, 0.5, 1]) FROM silver.bench"
    setup = f"import os; os.environ.update({environment!r}); import canovix_assets as canovix"
    return in_child(f"{setup}; print(*canovix.connect().execute({query!r}).fetchone()[0])").split()


if __name__ == "__main__":
    main()
