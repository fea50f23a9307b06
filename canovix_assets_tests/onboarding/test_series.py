"""`onboard DIR` on folders of periodic files."""

import json
import shutil
from pathlib import Path

import pytest

from canovix_assets.config.loading import load_configs
from canovix_assets.normalize.date_forms import ROMANIAN_MONTHS
from canovix_assets.onboarding.candidates import in_folder
from canovix_assets.onboarding.drafts import examining
from canovix_assets.onboarding.folders import find_series
from canovix_assets.settings import Settings

CORPUS = Path(__file__).parents[3] / "shared/corpus"


def table(header="Judet;Numar someri;Rata", seed=1, rows=("Alba", "Arad", "Cluj")):
    width = header.count(";")
    lines = [[row, *(str(7**place * 11 + seed * 3 + at) for at in range(width))] for place, row in enumerate(rows)]
    return "\n".join([header, *map(";".join, lines)])


def test_months_become_one_series_whose_summary_names_gaps_and_copies(cli, inputs, project):
    inputs.text("rata_ianuarie_2024.csv", "Judet;Numar someri;Rata\nAlba;10;3\nArad;250;4\nCluj;4000;2")
    inputs.text("rata-februarie-2024.csv", "Rata;Nr. total som.;Județ\n3,5;20;Alba\n4,25;260;Arad\n2;4100;Cluj")
    shutil.copy(inputs.folder / "rata-februarie-2024.csv", inputs.folder / "rata_mai_2024.csv")
    shutil.copy(inputs.folder / "rata-februarie-2024.csv", inputs.folder / "descarcare (1).csv")
    assert cli("onboard", inputs.folder).out.splitlines() == [
        "series  rata: 3 files, 2024-01 to 2024-05",
        "        Missing: 2024-03 to 2024-04",
        "        Copies: rata_mai_2024.csv = rata-februarie-2024.csv",
        "copy    descarcare (1).csv = rata-februarie-2024.csv",
    ]
    [dataset] = load_configs(project.configs).datasets.values()
    assert (dataset.source.path, dataset.columns[1].source) == ("../in/rata*.csv", ("Nr. total som.", "Numar someri"))

    inputs.text("rata_iunie_2024.csv", "Judet;Numar someri;Rata\nAlba;1;3\nArad;20;4\nCluj;300;2")
    assert [one["release"] for one in cli("onboard", inputs.folder, "--json").json if one["status"] == "loaded"] == [
        "2024-06"
    ]
    sums = project.query(f"SELECT sum({dataset.columns[1].name}) FROM silver.rata GROUP BY _release ORDER BY _release")
    assert sums == [(4260,), (4380,), (4380,), (321,)]


def test_a_list_of_files_takes_in_a_new_month_and_a_broken_month_is_queued(cli, inputs, project):
    for seed, month in enumerate(("mai", "iunie")):
        inputs.text(f"{month}_2019_{seed}.csv", table(seed=seed))
    cli("onboard", inputs.folder)
    inputs.text("iulie_2019_4.csv", table(seed=5))
    inputs.text("august_2019_1.csv", table(seed=6) + "\nDolj;1;2;3\nGorj;4;5;6")
    results = {one["resource"]: one["status"] for one in cli("onboard", inputs.folder, "--json").json}
    assert (results["iulie_2019_4.csv"], results["august_2019_1.csv"]) == ("loaded", "queued")
    [name] = load_configs(project.configs).datasets
    assert project.query(f"SELECT count(DISTINCT _release) FROM silver.{name}") == [(3,)]
    assert cli("queue", "--json").json[0]["command"] == f"canovix ingest {name} --release 2019-08"


def test_each_keeps_the_files_apart(cli, inputs, project):
    inputs.text("a_2023.csv", table()), inputs.text("a_2024.csv", table(seed=2))
    cli("onboard", inputs.folder, "--each")
    assert list(load_configs(project.configs).datasets) == ["a_2023", "a_2024"]


def series_in(folder):
    settings = Settings.from_environment()
    with examining(in_folder(folder, settings), settings, {}) as examined:
        assert all(one.drafts for one in examined)
        return find_series(examined)


SUMS = table("Judet;Suma")
FOLDERS = {
    "other names": ({"venituri_2023.csv": table(), "cheltuieli_2024.csv": table(seed=2)}, []),
    "a subgroup": ({"a_2023.csv": table("Judet;Someri femei"), "a_2024.csv": table("Judet;Someri barbati")}, []),
    "a negation": ({"a_2023.csv": table("Judet;Indemnizati"), "a_2024.csv": table("Judet;Neindemnizati")}, []),
    "other captions": ({"a_2023.csv": "Cazuri HIV\n\n" + table(), "a_2024.csv": "Cazuri VHC\n\n" + table()}, []),
    "other units": ({"a_2023.csv": "- lei -\n\n" + SUMS, "a_2024.csv": "- mii lei -\n\n" + SUMS}, []),
    "numbered tables": (
        {f"{month}_2019_{n}.csv": table(seed=len(month) + 9 * n) for month in ("mai", "iunie") for n in (1, 2)},
        [["iunie_2019_1.csv", "mai_2019_1.csv"], ["iunie_2019_2.csv", "mai_2019_2.csv"]],
    ),
    "parts": (
        {"a_2023.csv": table(), "a_2024_1.csv": table(seed=2), "a_2024_2.csv": table(rows=("Dolj", "Gorj", "Olt"))},
        [["a_2023.csv", "a_2024_1.csv", "a_2024_2.csv"]],
    ),
    "a year and its months": (
        {"a_2024.csv": table(), "a_2024_01.csv": table(seed=2), "a_2024_02.csv": table(seed=3)},
        [["a_2024_01.csv", "a_2024_02.csv"]],
    ),
    "a new column": (
        {"2023/a.csv": table("Judet;A;B;C"), "2024/a.csv": table("Judet;A;B;C;D", seed=2)},
        [["2023/a.csv", "2024/a.csv"]],
    ),
}


@pytest.mark.parametrize(("files", "expected"), FOLDERS.values(), ids=FOLDERS)
def test_only_the_same_table_makes_a_series(inputs, files, expected):
    for name, content in files.items():
        inputs.text(name, content)
    found = series_in(inputs.folder)
    assert sorted(sorted(table.candidate.relative_name for table in series.tables) for series in found) == expected


@pytest.mark.skipif(not CORPUS.exists(), reason="needs the corpus of real files")
def test_the_real_unemployment_files_named_by_month_alone_make_four_series(inputs):
    entries = map(json.loads, (CORPUS / "truth.jsonl").read_text().splitlines())
    families = {}
    for number, entry in enumerate(entry for entry in entries if entry["file"].startswith("anofm_somaj")):
        year, month = entry["period"].split("-")
        name = f"{ROMANIAN_MONTHS.split()[int(month) - 1]}_{year}_{number % 9}.csv"
        assert not (inputs.folder / name).exists()
        shutil.copy(CORPUS / "files" / entry["file"], inputs.folder / name)
        families[name] = entry["family"]
    found = [[families[table.candidate.file.name] for table in series.tables] for series in series_in(inputs.folder)]
    assert sorted((len(members), len(set(members))) for members in found) == [(4, 1), (4, 1), (4, 1), (12, 1)]


def test_files_with_undated_names_are_dated_by_their_titles(cli, inputs, project):
    inputs.text("export.csv", "Șomeri în martie 2024\n\n" + table())
    inputs.text("export (1).csv", "Șomeri în aprilie 2024\n\n" + table(seed=2))
    assert [one["release"] for one in cli("onboard", inputs.folder, "--json").json] == ["2024-04", "2024-03"]
    assert load_configs(project.configs).datasets["export"].title == "Șomeri"


def test_a_series_whose_source_has_broken_keeps_its_files(cli, inputs, project):
    inputs.text("rata_2023.csv", table()), inputs.text("rata_2024.csv", table(seed=2))
    cli("onboard", inputs.folder)
    inputs.text("rata_nou.csv", table(seed=3))
    results = cli("onboard", inputs.folder, "--json").json
    assert [one["status"] for one in results] == ["kept", "kept", "queued"]
    assert "names no period" in results[2]["reason"]
    assert list(load_configs(project.configs).datasets) == ["rata"]
