"""Times `canovix clean`: on 50 rows, beside a configured load of a large CSV, and beside pandas on a large XLSX.

usage: python benchmarks/clean_speed.py [--folder DIR] [--csv-rows N] [--xlsx-rows N]
The inputs are made up, and are kept in DIR for the next run.
"""

import argparse
import datetime as dt
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import openpyxl

HEADER = [
    "Județ",
    "Localitate",
    "Denumire",
    "Cod CAEN",
    "Categorie",
    "Data",
    "Angajați",
    "Vehicule",
    "Valoare",
    "Stare",
]
COUNTIES = ["Alba", "Argeș", "Brașov", "Cluj", "Dâmbovița", "Iași", "Mureș", "Timiș"]
CANOVIX = str(Path(sys.executable).with_name("canovix"))


def make_rows(count):
    pick = random.Random(1)
    for number in range(count):
        yield [
            pick.choice(COUNTIES),
            f"Localitatea {pick.randrange(3000)}",
            f"Firma {number} SRL",
            f"{pick.randrange(111, 9900):04}",
            pick.choice(["micro", "mică", "mijlocie", "mare"]),
            dt.date(2015, 1, 1) + dt.timedelta(pick.randrange(3000)),
            pick.randrange(500),
            pick.randrange(40),
            pick.randrange(10**8) / 100,
            pick.choice(["activă", "radiată", "-"]),
        ]


def write_csv(path, count):
    with path.open("w", encoding="utf-8") as file:
        print(*HEADER, sep=";", file=file)
        for row in make_rows(count):
            row[5], row[8] = f"{row[5]:%d.%m.%Y}", f"{row[8]:_.2f}".replace(".", ",").replace("_", ".")
            print(*row, sep=";", file=file)


def write_xlsx(path, count):
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.append(HEADER)
    for row in make_rows(count):
        sheet.append(row)
    book.save(path)


def made(folder, count, suffix):
    path = folder / f"firms-{count}-rows.{suffix}"
    if not path.exists():
        {"csv": write_csv, "xlsx": write_xlsx}[suffix](folder / "partial", count)
        (folder / "partial").rename(path)
    return path


def resident_bytes(pid):
    """The memory of a process and its children now. Linux only."""
    try:
        own = int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        children = [
            child for task in Path(f"/proc/{pid}/task").iterdir() for child in (task / "children").read_text().split()
        ]
    except OSError:
        return 0
    return own + sum(map(resident_bytes, children))


def measure(label, command, folder, runs=1):
    """Print the best run's wall time, CPU time and peak memory, and return the wall time."""
    results = []
    for _ in range(runs):
        start, cpu_before, peak = time.perf_counter(), sum(os.times()[2:4]), 0
        process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        while process.poll() is None:
            peak = max(peak, resident_bytes(process.pid))
            time.sleep(0.02)
        if process.returncode:
            sys.exit(f"{label} failed: {' '.join(map(str, command))}")
        results.append((time.perf_counter() - start, sum(os.times()[2:4]) - cpu_before, peak / 1e6))
    print("| {} | {:.2f} | {:.2f} | {:.0f} |".format(label, *min(results)), flush=True)
    return min(results)[0]


def compare_with_ingest(file, work):
    clean = measure(f"clean {file.name}", [CANOVIX, "clean", file, "-o", "out.parquet"], work, 3)
    subprocess.run([CANOVIX, "scaffold", file, "--id", "firms"], cwd=work, check=True, capture_output=True)
    ingest = measure("ingest, the same file with a config", [CANOVIX, "ingest", "firms", "--force"], work, 3)
    return f"With no config, clean takes {clean / ingest:.2f}x the time of a configured load."


def compare_with_pandas(file, work):
    clean = measure(f"clean {file.name}", [CANOVIX, "clean", file, "-o", "out.parquet"], work)
    code = "import sys, pandas; pandas.read_excel(sys.argv[1], engine='openpyxl')"
    pandas = measure("pandas with openpyxl, only reading it", [sys.executable, "-c", code, file], work)
    return f"On the workbook, clean is {pandas / clean:.1f}x as fast as pandas."


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path(tempfile.gettempdir()) / "canovix-clean-speed")
    parser.add_argument("--csv-rows", type=int, default=1_000_000)
    parser.add_argument("--xlsx-rows", type=int, default=500_000)
    arguments = parser.parse_args()
    folder = arguments.folder.absolute()
    folder.mkdir(parents=True, exist_ok=True)
    print("| Run | Wall s | CPU s | Peak MB |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as work:
        os.environ.update(CANOVIX_HOME=f"{work}/home", CANOVIX_CONFIGS=f"{work}/configs")
        for small in (made(folder, 50, "csv"), made(folder, 50, "xlsx")):
            measure(f"clean {small.name}", [CANOVIX, "clean", small], work, 5)
        verdicts = [
            compare_with_ingest(made(folder, arguments.csv_rows, "csv"), work),
            compare_with_pandas(made(folder, arguments.xlsx_rows, "xlsx"), work),
        ]
    print("", *verdicts, sep="\n")


if __name__ == "__main__":
    main()
