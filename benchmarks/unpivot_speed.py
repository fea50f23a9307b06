"""Time `canovix ingest` of one wide file as it is and with `unpivot`, as whole processes."""

import argparse
import json
import shutil
import tempfile
from pathlib import Path

from ingest_speed import INGEST, in_child, timed

YEARS = range(2000, 2025)
WRITE = """
import numpy as np, polars as pl
random, rows = np.random.default_rng(0), {rows}
cells = {{str(year): (10 ** (5 * random.random(rows))).astype(int) for year in {years!r}}}
names = pl.select("Comuna " + pl.int_range(rows).cast(str)).to_series()
pl.DataFrame({{"Localitate": names, **cells}}).write_csv({path!r})
"""
WIDE_COLUMNS = [{"name": f"y{year}", "source": str(year), "type": "integer"} for year in YEARS]
CONFIGS = {
    "wide": {"columns": [{"name": "localitate"}, *WIDE_COLUMNS]},
    "long": {
        "unpivot": {"columns": r"(?P<year>\d{4})"},
        "columns": [{"name": "localitate"}, {"name": "year", "type": "integer"}, {"name": "value", "type": "integer"}],
    },
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", type=int, nargs="*", default=[1_000_000, 20_000_000])
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    for cells in options.cells:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            in_child(WRITE.format(rows=cells // len(YEARS), years=YEARS, path=str(folder / "wide.csv")))
            environment = {"CANOVIX_HOME": str(folder / "_home"), "CANOVIX_CONFIGS": scratch}
            for name, config in CONFIGS.items():
                (folder / "bench.yaml").write_text(json.dumps({"source": {"path": "wide.csv"}, **config}))
                timings = []
                for _ in range(options.repeats):
                    shutil.rmtree(folder / "_home", ignore_errors=True)
                    timings.append(timed(INGEST, environment))
                best = min(timings)
                print(
                    f"{cells:>12,} cells, {name}{best.seconds:7.2f} s{best.cpu_seconds:7.2f} s of CPU"
                    f"{best.megabytes:7.0f} MB"
                )


if __name__ == "__main__":
    main()
