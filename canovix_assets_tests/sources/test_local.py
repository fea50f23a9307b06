import subprocess
import sys

import pytest

from canovix_assets.errors import Refused
from canovix_assets.sources.listing import list_offer


@pytest.fixture
def offer(project, settings):
    def offer(*names, path="data/**/*", resource=None, **keys):
        for name in names:
            project.write(f"data/{name}", "a\n1\n")
        listed = list_offer(project.config("d", source={"path": path, "resource": resource}, **keys), settings())
        return {release.key: [file.name for file in release.files] for release in listed.releases}

    return offer


def test_parts_of_one_table_are_one_release(offer):
    names = offer("b_rev2.csv", "a_batch2019x.csv", "notes.pdf", "~$a.xlsx", ".hidden")
    assert names == {"current": ["a_batch2019x.csv", "b_rev2.csv"]}


def test_different_periods_are_merged_only_when_the_config_says_so(offer):
    with pytest.raises(Refused, match=r"2023 \(a_2023.csv\) and 2024 .*releases: series"):
        offer("a_2023.csv", "a_2024.csv")
    assert offer(releases="single") == {"current": ["a_2023.csv", "a_2024.csv"]}


def test_the_period_may_be_in_a_folder(offer):
    assert offer("2024/mai/a.csv", "2023/a.csv", releases="series") == {
        "2023": ["2023/a.csv"],
        "2024-05": ["2024/mai/a.csv"],
    }
    assert offer(path="data/2023/*.csv", releases="series") == {"2023": ["a.csv"]}


def test_a_file_with_no_period_cannot_join_a_series(offer):
    with pytest.raises(Refused, match=r"latest\.csv names no period"):
        offer("a_2024.csv", "latest.csv", releases="series")


def test_a_span_is_not_a_part_of_the_month_that_ends_it(offer):
    assert offer("a_mai_2021.csv", "a_ianuarie-mai_2021.csv", releases="series") == {"2021-05": ["a_mai_2021.csv"]}


def test_a_list_of_paths_needs_every_one(offer):
    paths = ["data/2023/a.csv", "data/b_2024.*"]
    assert offer("2023/a.csv", "b_2024.csv", "c_2022.csv", path=paths, releases="series") == {
        "2023": ["2023/a.csv"],
        "2024": ["b_2024.csv"],
    }
    with pytest.raises(Refused, match=r"No file matches 'data/gone\.csv'"):
        offer(path=[*paths, "data/gone.csv"])


def test_a_correction_is_offered_beside_its_original_for_the_load_to_compare(offer):
    names = offer("arad_2024.csv", "arad_2024_actualizat.csv", "arad_2023.csv", releases="series")
    assert names == {"2023": ["arad_2023.csv"], "2024": ["arad_2024.csv", "arad_2024_actualizat.csv"]}


def test_resource_narrows_the_files(offer):
    assert offer("a.csv", "b.csv", resource="^b") == {"current": ["b.csv"]}
    with pytest.raises(Refused, match="No file matches"):
        offer(resource="^c")


def test_a_name_with_brackets_is_no_pattern(offer):
    assert offer("a[1].csv", path="data/a[1].csv") == {"current": ["a[1].csv"]}


def test_the_token_follows_the_file(project, settings):
    dataset = project.config("d")
    project.write("data/d/a.csv", "a\n1\n")
    first = list_offer(dataset, settings()).releases[0].token
    assert list_offer(dataset, settings()).releases[0].token == first
    project.write("data/d/a.csv", "a\n22\n")
    assert list_offer(dataset, settings()).releases[0].token != first


def test_listing_imports_nothing_heavy():
    code = (
        "import sys, canovix_assets.sources.listing;"
        "print({'httpx', 'pyarrow', 'numpy', 'sqlalchemy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
