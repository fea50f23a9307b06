"""Time history and the register on two releases of a made-up company register, each step as a whole process."""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from ingest_speed import CANOVIX, in_child, timed

#: Of the second release's rows, this share has a changed field. A tenth as many are new, and as many are gone.
CHANGED = 0.01
_OPEN = "from canovix_assets.store.home import Home; home = Home.open()"
_LOAD = """from canovix_assets.config.loading import find_config; from canovix_assets.ingestion import ingest, options
from canovix_assets.settings import Settings
dataset = find_config(Settings.from_environment().configs, 'bench')
assert ingest.ingest(home, dataset, options.Options(release={!r}))[0].ok"""
_HISTORY = "from canovix_assets.history.updating import update; update(home, 'bench')"
_REGISTER = "from canovix_assets.entities.updating import update; update(home)"


def write(rows: int, folder: Path) -> None:
    """One company in fifty has no CUI, and one in twenty has a website."""
    import numpy as np
    import polars as pl
    from shapes import CHUNK, SHAPES, rows_of

    from canovix_assets.semantics.lookups import read_aliases

    counties = pl.Series([row[1] for row in read_aliases("county", folder)[:42]])
    (folder / "data").mkdir(parents=True)
    with (folder / "data/firme-2023.csv").open("wb") as old, (folder / "data/firme-2024.csv").open("wb") as new:
        for start in range(0, rows, CHUNK):
            random, numbers = np.random.default_rng(start), np.arange(start, min(start + CHUNK, rows))
            stems = numbers * 48_271 % 9_999_991 + 1_000
            check = sum(stems // 10**place % 10 * weight for place, weight in enumerate([2, 3, 5, 7, 1, 2, 3, 5]))
            luck, number = pl.Series(random.random(len(numbers))), pl.Series(numbers).cast(str)
            first = rows_of(SHAPES["companies"], start, len(numbers)).with_columns(
                denumire=pl.col("denumire") + " S.R.L.",
                cui=pl.Series(stems * 10 + check * 10 % 11 % 10).cast(str).set(luck > 0.98, "0"),
                inmatriculare="J" + number,
                judet=counties.gather(random.integers(0, 42, len(numbers))),
                web=("www.firma" + number + ".example").set(pl.Series(numbers % 20 > 0), ""),
            )
            second = first.with_columns(
                strada=pl.when(luck < CHANGED).then(pl.lit("Str. Noua")).otherwise("strada"),
                inmatriculare=pl.when(luck.is_between(0.5, 0.5 + CHANGED / 10))
                .then("F" + number)
                .otherwise("inmatriculare"),
            )
            for chunk, file in ((first, old), (second, new)):
                chunk.write_csv(file, separator="^", quote_style="never", include_header=not start)
    columns = [{"name": name, "type": kind} for name, kind, _ in SHAPES["companies"].columns] + [{"name": "web"}]
    entity = {"name": "denumire", "cui": "cui", "county": "judet", "website": "web"}
    keys = {"releases": "snapshot", "key": ["inmatriculare", "cui"], "columns": columns, "entity": entity}
    (folder / "bench.yaml").write_text(json.dumps({"source": {"path": "data/*"}, **keys}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=4_000_000)
    parser.add_argument("--keep", type=Path, help="a folder in which the made-up files are kept for the next time")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).absolute() / f"register-{options.rows}"
        if not folder.exists():
            in_child(f"from history_speed import *; write({options.rows}, Path({str(folder)!r}))")
        environment = {"CANOVIX_HOME": f"{scratch}/home", "CANOVIX_CONFIGS": str(folder)}
        for name, command in steps():
            timing = timed(command, environment)
            print(
                f"{name:<28}{timing.seconds:7.1f} s{timing.cpu_seconds:7.1f} s of CPU{timing.megabytes:7.0f} MB",
                flush=True,
            )
        kinds = "SELECT kind, count(*) FROM changes.bench WHERE _release = '2024' GROUP BY ALL ORDER BY ALL"
        counts = f"{kinds}) UNION ALL (SELECT 'entities', count(*) FROM meta.entities"
        setup = f"import os; os.environ.update({environment!r}); import canovix_assets as canovix"
        print(in_child(f"{setup}; print(dict(canovix.connect().execute({f'({counts})'!r}).fetchall()))"), end="")


def steps() -> list[tuple[str, list[str]]]:
    timed_steps = [
        (f"{name}, {which} release", [sys.executable, "-c", f"{_OPEN}\n{code}"])
        for which, release in (("first", "2023"), ("second", "2024"))
        for name, code in (("load", _LOAD.format(release)), ("history", _HISTORY), ("register", _REGISTER))
    ]
    return [
        *timed_steps,
        (
            "one record as of the first",
            [CANOVIX, "records", "bench", "--as-of", "2023", "--key", "J0", "--key", "10004"],
        ),
        ("search by name", [CANOVIX, "entities", "search", "agro", "12345"]),
        ("one organisation", [CANOVIX, "entities", "show", "10004"]),
    ]


if __name__ == "__main__":
    main()
