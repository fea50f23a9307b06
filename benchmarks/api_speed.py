"""Time the API beside Datasette on the same rows, then pages, exports, a crowd during a load, and the home page.

One request of each kind warms both servers. Filters, searches and depths then take another value at each repeat, so
that none is answered from an earlier one, and the median counts.
Datasette has the file in immutable mode with its row count, a full-text index that ignores accents, and no facets.
"""

import argparse
import os
import socket
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

import httpx
import many_datasets
import shapes

from canovix_assets.settings import Settings
from canovix_assets.store.connection import connect

BIN = Path(sys.executable).parent
ROWS, TABLE = "/v1/datasets/bench", "/rows/bench.json?_nofacet=1&_nosuggest=1&_size=100"
PATIENCE = ["--setting", "sql_time_limit_ms", 60_000]
AMOUNTS = {"registry": "vehicule", "companies": "cui"}
WORDS = ["mures", "bistrita", "padure", "arges", "targu", "servicii"]


@dataclass(frozen=True)
class Server:
    client: httpx.Client
    pid: int

    def get(self, path: str) -> httpx.Response:
        return self.client.get(path).raise_for_status()

    def timed(self, path: str) -> tuple[float, float]:
        """Milliseconds of waiting, and of the server's CPU."""
        cpu, started = self.cpu_seconds(), time.perf_counter()
        self.get(path)
        return (time.perf_counter() - started) * 1000, (self.cpu_seconds() - cpu) * 1000

    def cpu_seconds(self) -> float:
        return time.clock_gettime(~self.pid << 3 | 2)  # Linux's id for a process's CPU clock.

    def wait_until_idle(self) -> None:
        """After a first search, the server builds an index in the background."""
        before = -1.0
        while self.cpu_seconds() - before > 0.05:
            before = self.cpu_seconds()
            time.sleep(2)

    def megabytes(self) -> float:
        return int(Path(f"/proc/{self.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 10**6


@contextmanager
def running(*command: object, ready: str = "/healthz", key: str = "") -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([*map(str, command), "--port", str(port)], **quiet)
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    try:
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=600, trust_env=False) as client:
            while process.poll() is None:
                try:
                    client.get(ready)
                    break
                except httpx.ConnectError:
                    time.sleep(0.2)
            yield Server(client, process.pid)
    finally:
        process.terminate()
        process.wait()


def canovix(*arguments: str) -> str:
    return subprocess.run([BIN / "canovix", *arguments], check=True, capture_output=True, text=True).stdout.strip()


def serving() -> AbstractContextManager[Server]:
    return running(BIN / "canovix", "serve", key=canovix("keys", "create", f"bench {time.time()}"))


def copy_to_sqlite(shape: shapes.Shape, path: Path) -> None:
    types = {"text": "TEXT", "integer": "BIGINT", "decimal": "DOUBLE", "date": "TEXT"}
    columns = [(name, types[kind]) for name, kind, _ in shape.columns]
    texts = ", ".join(name for name, kind, _ in shape.columns if kind == "text")
    result = connect().execute(f"SELECT {', '.join(map('::'.join, columns))} FROM silver.bench")
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(f"CREATE TABLE bench ({', '.join(map(' '.join, columns))})")
        while rows := result.fetchmany(50_000):
            database.executemany(f"INSERT INTO bench VALUES ({', '.join('?' * len(columns))})", rows)
        options = """content="bench", tokenize='unicode61 remove_diacritics 2'"""
        database.execute(f"CREATE VIRTUAL TABLE bench_fts USING fts5({texts}, {options})")
        database.execute("INSERT INTO bench_fts (bench_fts) VALUES ('rebuild')")


def cursors(ours: Server) -> list[tuple[str, int]]:
    """Six, spread over the whole table, each with its depth."""
    found, page = [], ours.get(f"{ROWS}/rows?select=_row&limit=10000").json()
    while page["next"]:
        found.append((page["next"], 10_000 * (len(found) + 1)))
        page = ours.get(f"{ROWS}/rows?cursor={page['next']}").json()
    return [found[(len(found) - 1) * step // 5] for step in range(6)]


def requests(ours: Server, amount: str) -> dict[str, list[tuple[str, str]]]:
    """Each kind of request, as Canovix and as Datasette spell it. The first of each only warms."""
    rows, counties = f"{ROWS}/rows?limit=100", [f"V{number}" for number in range(0, 30, 5)]
    names = ",".join(column["name"] for column in ours.get(ROWS).json()["schema"])
    totals = f"/rows.json?sql=select judet, count(*), sum({amount}) from bench"
    return {
        "First page": [(rows, TABLE)] * 6,
        "A page at any depth": [
            (f"{rows}&select={names}&cursor={cursor}", f"{TABLE}&_next={depth}") for cursor, depth in cursors(ours)
        ],
        "Filter by text": [(f"{rows}&judet={name}", f"{TABLE}&judet__exact={name}") for name in counties],
        "Filter by number": [(f"{rows}&{amount}__lt={n}", f"{TABLE}&{amount}__lt={n}") for n in range(100, 106)],
        "Search, common word": [(f"{rows}&q={word}", f"{TABLE}&_search={word}") for word in WORDS],
        "Search, rare word": [(f"{rows}&q=v{n}", f"{TABLE}&_search=v{n}") for n in range(8990, 8996)],
        "Filter and sort": [
            (f"{rows}&judet={name}&sort=-{amount}", f"{TABLE}&judet__exact={name}&_sort_desc={amount}")
            for name in (f"V{number}" for number in range(1, 31, 5))
        ],
        "Group by": [(f"{ROWS}/aggregate?group_by=judet&sum={amount}", f"{totals} group by judet")] * 6,
    }


def compare(ours: Server, theirs: Server, amount: str) -> None:
    print("| Request | Canovix, ms (CPU) | Its first time | Datasette, ms (CPU) | Ratio |\n|---|---|---|---|---|")
    ratios, kinds = [], requests(ours, amount)
    firsts = {name: (ours.timed(pairs[0][0]), theirs.timed(pairs[0][1]))[0] for name, pairs in kinds.items()}
    ours.wait_until_idle()
    for name, pairs in kinds.items():
        cold, times = firsts[name], [(*ours.timed(path), *theirs.timed(other)) for path, other in pairs[1:]]
        total, answer = ours.get(pairs[0][0]).json()["total"], theirs.get(pairs[0][1]).json()
        their_total = answer.get("filtered_table_rows_count", len(answer["rows"]))
        # A full-text index finds only whole words, and `q` also finds text inside them.
        assert total >= their_total if name.startswith("Search") else total == their_total, f"{name}: the two differ"
        wait, cpu, their_wait, their_cpu = map(statistics.median, zip(*times, strict=True))
        ratios.append((their_wait / wait, their_cpu / cpu))
        cells = f"{wait:.0f} ({cpu:.0f}) | {cold[0]:.0f} ({cold[1]:.0f}) | {their_wait:.0f} ({their_cpu:.0f})"
        print(f"| {name} | {cells} | {ratios[-1][0]:.2f} |", flush=True)
    waits, cpus = map(statistics.geometric_mean, zip(*ratios, strict=True))
    print(f"\nGeometric mean: {waits:.1f}x, and in CPU {cpus:.1f}x.")
    print(f"Canovix now holds {ours.megabytes():,.0f} MB.")


def pages(ours: Server) -> None:
    """A page that was opened before is answered from the cache, so each is also timed with values that are new."""
    words, counties = ["construct", "lemn", "impex", "nord"], [f"V{number}" for number in range(2, 6)]
    kinds = {
        "Rows": [f"?_page={number}" for number in range(1, 5)],
        "Rows, searched": [f"?q={word}" for word in words],
        "Rows, filtered": [f"?judet={name}" for name in counties],
        "Totals, filtered": [f"/totals?_by=localitate&judet={name}" for name in counties],
        "A chart of those": [f"/chart.svg?_by=localitate&judet={name}" for name in counties],
        "Quality": ["/quality"] * 4,
    }
    print("\n| Page | First time, ms (CPU) | With new values | Opened again |\n|---|---|---|---|")
    for name, paths in kinds.items():
        first, *new, again = (ours.timed(f"/datasets/bench{path}") for path in (*paths, paths[0]))
        median = map(statistics.median, zip(*new, strict=True))
        print(f"| {name} | {' | '.join('{:.0f} ({:.0f})'.format(*times) for times in (first, median, again))} |")


def export(ours: Server, format: str) -> None:
    started, size, memory = time.perf_counter(), 0, []
    with ours.client.stream("GET", f"{ROWS}/export.{format}") as response:
        for chunk in response.raise_for_status().iter_bytes(10**6):
            size += len(chunk)
            memory.append(ours.megabytes())
    peaks = ", ".join(f"{max(memory[: len(memory) * part // 4 + 1]):,.0f}" for part in range(1, 5))
    seconds = time.perf_counter() - started
    print(f"Export to {format}: {size / 10**6:,.0f} MB in {seconds:.1f} s. Peak memory by quarter: {peaks} MB.")


def crowd(ours: Server, amount: str) -> None:
    paths = [path for pairs in zip(*requests(ours, amount).values(), strict=True) for path, _ in pairs]
    load = subprocess.Popen([BIN / "canovix", "ingest", "bench", "--force"], stdout=subprocess.DEVNULL)

    def client(number: int) -> list[int]:
        statuses, own = [], cycle(paths[number:] + paths[:number])
        while load.poll() is None:
            statuses.append(ours.client.get(next(own)).status_code)
        return [*statuses, ours.client.get(next(own)).status_code]

    with ThreadPoolExecutor(20) as pool:
        statuses = Counter(status for answered in pool.map(client, range(20)) for status in answered)
    print(f"Twenty clients during a load (exit {load.returncode}), answers by status: {dict(statuses)}.")


def one_shape(name: str, rows: int, folder: Path, exports: bool) -> None:
    os.environ.update(CANOVIX_HOME=str(folder / "_home"), CANOVIX_CONFIGS=str(folder))
    if not (database := folder / "rows.db").exists():
        shapes.write(shapes.SHAPES[name], rows, folder)
        canovix("ingest", "bench")
        copy_to_sqlite(shapes.SHAPES[name], database)
        subprocess.run([BIN / "datasette", "inspect", database, "--inspect-file", folder / "counts.json"], check=True)
    print(f"\n{name}, {rows:,} rows\n")
    datasette = BIN / "datasette", "-i", database, "--inspect-file", folder / "counts.json"
    with serving() as ours:
        for format in ("csv", "parquet") if exports else ():
            export(ours, format)
    with serving() as ours, running(*datasette, *PATIENCE, ready="/-/versions.json") as theirs:
        compare(ours, theirs, AMOUNTS[name])
        pages(ours)
        crowd(ours, AMOUNTS[name])


def home_page(folder: Path) -> None:
    os.environ.update(CANOVIX_HOME=str(folder / "home"), CANOVIX_CONFIGS=str(folder / "configs"))
    settings = Settings.from_environment()
    many_datasets.load_first(settings)
    print("\n| Datasets | Home page, first time, ms (CPU) | Again | A search |\n|---|---|---|---|")
    for start, stop in ((2, 1000), (1000, 3000)):
        many_datasets.grow(settings, start, stop)
        with serving() as ours:
            cells = " | ".join("{:.0f} ({:.0f})".format(*ours.timed(path)) for path in ("/", "/", "/?q=people+99"))
        print(f"| {stop:,} | {cells} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=[*AMOUNTS, "home"], help="registry, companies, home")
    parser.add_argument("--rows", type=int, default=4_000_000)
    parser.add_argument("--keep", type=Path, help="A folder that keeps the made-up rows for the next run.")
    parser.add_argument("--exports", action=argparse.BooleanOptionalAction, default=True)
    options = parser.parse_args()
    for part in options.parts:
        with tempfile.TemporaryDirectory() as folder:
            if part == "home":
                home_page(Path(folder))
            else:
                kept = (options.keep or Path(folder)).absolute() / f"{part}-{options.rows}"
                one_shape(part, options.rows, kept, options.exports)


if __name__ == "__main__":
    main()
