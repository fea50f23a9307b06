"""Time `canovix ingest` beside hand-written scripts that do the same cleaning, as whole processes.

Runs take turns, the fastest of each counts, and every script must serve the same rows as Canovix.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

CANOVIX = str(Path(sys.executable).with_name("canovix"))
# The search for findings that follows a small load is no part of what the scripts do.
INGEST = [CANOVIX, "ingest", "bench", "--no-findings"]
HERE = Path(__file__).parent
TUNED = ["registry", "companies", "balances"]
UNTUNED = ["quoted", "wide", "dirty", "small_files", "workbook"]


@dataclass(frozen=True, order=True)
class Timing:
    seconds: float
    cpu_seconds: float
    megabytes: float


def timed(command: list[str], environment: dict[str, str] | None = None) -> Timing:
    os.sync()
    started = time.perf_counter()
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(command, env=os.environ | (environment or {}), stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            output.seek(0)
            sys.exit(f"{' '.join(command)} failed:\n{output.read().decode()}")
    return Timing(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def in_child(code: str) -> str:
    """A child's peak memory starts at its parent's, so this process does no heavy work itself."""
    return subprocess.run([sys.executable, "-c", code], cwd=HERE, check=True, stdout=subprocess.PIPE, text=True).stdout


def digest(table: str, environment: dict[str, str]) -> bytes:
    """The number of rows and a hash of their values, whatever their order and exact Arrow types."""
    query = f"SELECT count(*) AS n, sum(hash(concat_ws('|', *COLUMNS('^[a-z]')))) AS hash FROM {table}"
    return subprocess.check_output([CANOVIX, "query", query, "--json"], env=os.environ | environment)


def measure(folder: Path, rivals: list[str], repeats: int) -> dict[str, Timing]:
    out = folder / "_out"
    environment = {"CANOVIX_HOME": str(out), "CANOVIX_CONFIGS": str(folder)}
    timings: dict[str, list[Timing]] = {name: [] for name in ("canovix", "unchanged", *rivals)}
    digests = {}
    for _ in range(repeats):
        for name in ("canovix", *rivals):
            shutil.rmtree(out, ignore_errors=True)
            out.mkdir()
            if name == "canovix":
                timings[name].append(timed(INGEST, environment))
                timings["unchanged"].append(timed(INGEST, environment))
            else:
                timings[name].append(
                    timed([sys.executable, str(HERE / "by_hand" / f"with_{name}.py"), str(folder), str(out)])
                )
            if name not in digests:
                digests[name] = digest("silver.bench" if name == "canovix" else f"'{out}/served.parquet'", environment)
    shutil.rmtree(out)
    if len(set(digests.values())) > 1:
        sys.exit(f"The results differ on {folder.name}: {digests}")
    return {name: min(runs) for name, runs in timings.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", default=TUNED + UNTUNED, help=", ".join(TUNED + UNTUNED))
    parser.add_argument("--rows", type=int, default=3_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--rivals", nargs="*", default=["polars", "duckdb", "pandas"])
    parser.add_argument("--keep", type=Path, help="a folder in which the made-up files are kept for the next time")
    options = parser.parse_args()

    ratios = {}
    with tempfile.TemporaryDirectory() as scratch:
        # Both sides run from compiled modules, as they do once installed. The first run of each compiles them.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = str(Path(scratch, "compiled"))
        for shape in options.shapes:
            folder = (options.keep or Path(scratch)).absolute() / f"{shape}-{options.rows}"
            if not folder.exists():
                in_child(f"from shapes import *; write(SHAPES[{shape!r}], {options.rows}, Path({str(folder)!r}))")
            timings = measure(folder, options.rivals, options.repeats)
            print(f"{shape}, {sum(file.stat().st_size for file in (folder / 'data').iterdir()) / 1e6:.0f} MB")
            for name, timing in timings.items():
                print(f"  {name:10}{timing.seconds:7.2f} s{timing.cpu_seconds:7.2f} s of CPU{timing.megabytes:7.0f} MB")
            if options.rivals:
                ratios[shape] = min(timings[name].seconds for name in options.rivals) / timings["canovix"].seconds
                print(f"  Canovix is {ratios[shape]:.2f}x as fast as the fastest script", flush=True)
    if ratios.keys() >= set(TUNED):
        print(f"Geometric mean over {', '.join(TUNED)}: {statistics.geometric_mean(map(ratios.get, TUNED)):.2f}x")


if __name__ == "__main__":
    main()
