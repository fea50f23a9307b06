"""Times pages of links and `canovix onboard DIR`, on small and large inputs, in CPU seconds.

Usage: python benchmarks/sources_speed.py [pages|folders]

A page is compared with lxml parsing it and listing its links. A folder is compared with `ingest` of the same files
under the configs that `onboard` wrote, which is what a person who had written those configs would wait for.
"""

import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx
from lxml import html

from canovix_assets.config.dataset import Dataset
from canovix_assets.normalize.date_forms import ROMANIAN_MONTHS
from canovix_assets.settings import Settings
from canovix_assets.sources.links import parse_page
from canovix_assets.sources.offer import Site
from canovix_assets.sources.pages import Page, page_offer

MONTHS = ROMANIAN_MONTHS.split()
URL = "http://primaria.example/plati"
TABLES = {
    "rata": "Judet;Someri;Femei;Barbati",
    "medii": "Judet;Urban;Rural",
    "varste": "Judet;Tineri;Adulti;Varstnici",
    "studii": "Judet;Primar;Gimnazial;Liceal;Universitar",
}


def time_page(links: int, layout: str) -> None:
    lines = []
    for number in range(links):
        month, year = MONTHS[number % 12], 1990 + number // 12 % 35
        link = f'<a href="/files/{number}/anexa_{number}x.xlsx">Descarcă</a>'
        label = f"Unitatea {number // 420 + 1}: plăți, {month} {year}"
        lines.append(f"<tr><td>{number}<td>{label}<td>{link}" if layout == "table" else f"{label} {link}<br>")
    markup = f"<html><body><{layout}>{''.join(lines)}</{layout}></body></html>"
    dataset = Dataset(id="d", source={"page": URL}, releases="series")

    start = time.process_time()
    html.fromstring(markup).make_links_absolute(URL)
    parsed = time.process_time()
    page = Page(Site(URL), *parse_page(markup, httpx.URL(URL)))
    offer = page_offer(dataset, page, Settings.from_environment())
    seconds = time.process_time() - parsed
    files = sum(len(release.files) for release in offer.releases)
    print(f"{files:,} links in a {layout}: {seconds:.2f} s; lxml alone {parsed - start:.3f} s")


def cpu_seconds(folder: Path, *arguments: str) -> float:
    before = os.times()
    command = [sys.executable, "-c", "from canovix_assets.cli.main import main; main()", *arguments]
    environment = os.environ | {"CANOVIX_HOME": str(folder / "home"), "CANOVIX_CONFIGS": str(folder / "configs")}
    subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
    return sum(os.times()[2:4]) - sum(before[2:4])


def write_folder(folder: Path, months: int, rows: int) -> None:
    numbers = random.Random(1)
    folder.mkdir()
    for month in range(months):
        for name, header in TABLES.items():
            amounts = ([str(numbers.randrange(9000)) for _ in header.split(";")[1:]] for _ in range(rows))
            lines = [";".join([f"Zona {row}", *cells]) for row, cells in enumerate(amounts)]
            (folder / f"{name}_{MONTHS[month % 12]}_{2018 + month // 12}.csv").write_text("\n".join([header, *lines]))


def time_folder(months: int, rows: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_folder(folder / "in", months, rows)
        first, again = (cpu_seconds(folder, "onboard", "in") for _ in range(2))
        shutil.rmtree(folder / "home")
        ingest = cpu_seconds(folder, "ingest", "--all")
    files = f"{months * len(TABLES)} files of {rows:,} rows"
    print(f"{files}: onboard {first:.1f} s, {first / ingest:.2f} times ingest ({ingest:.1f} s); again {again:.1f} s")


def main() -> None:
    if "folders" not in sys.argv:
        for links, layout in ((100, "table"), (10_000, "table"), (10_000, "div")):
            time_page(links, layout)
    if "pages" not in sys.argv:
        for months, rows in ((6, 42), (68, 42), (2, 250_000)):
            time_folder(months, rows)


if __name__ == "__main__":
    main()
