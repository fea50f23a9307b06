import pytest

import canovix_assets as canovix
from canovix_assets.errors import Refused

DATA = "CUI,I1,I2,I3\n11,100,2000,7\n12,350,4100,9\n"
COLUMNS = [{"name": "turnover", "source": "Cifra de afaceri", "type": "integer"}]


@pytest.fixture
def clean(tmp_path):
    def clean(legend, **config):
        (tmp_path / "an2024.txt").write_text(DATA)
        (tmp_path / "an2024.csv").write_text(legend, "utf-8")
        return canovix.clean(tmp_path / "an2024.txt", format={"legend": r"\.csv$"}, **config).table

    return clean


@pytest.mark.parametrize(
    "legend",
    [
        "CUI;CUI\nStocuri, mărfuri;i1\nCifra de afaceri;i2\nSalariați, în medie;i3",
        'Cod,Denumire\nI3,Salariați\nI2,Cifra de afaceri\nI1,"Stocuri, mărfuri"',
        "Legenda\n\nI1 = Stocuri\nI2 = Cifra de afaceri\nI3 = Salariați\n",
        "1\tI1\tStocuri\tlei\n2\tI2\tCifra de afaceri\tlei\n3\tI3\tSalariați\tnr",
    ],
)
def test_a_legend_gives_coded_headers_their_meanings(clean, legend):
    assert clean(legend, columns=COLUMNS)["turnover"].to_pylist() == [2000, 4100]


@pytest.mark.parametrize(
    ("legend", "message"),
    [
        ("Stocuri;i1\nCifra de afaceri;i2", "does not explain the headers 'I3'"),
        ("Stocuri;a\nCifra de afaceri;b", "does not explain the headers 'CUI'"),
        ("Stocuri;i1\nCifra de afaceri;i2\nDatorii;i2\nSalariați;i3", "gives the header 'I2' two meanings"),
        ("Cifra de afaceri;i1\nCifra de afaceri;i2\nSalariați;i3", "turnover .* is not in the header"),
    ],
)
def test_a_legend_that_leaves_a_doubt_is_refused(clean, legend, message):
    with pytest.raises(Refused, match=message):
        clean(legend, columns=COLUMNS)


def test_each_release_needs_its_own_legend_and_is_loaded_again_when_that_changes(project, cli):
    for year in (2023, 2024):
        project.write(f"data/an{year}.txt", DATA)
    project.write("data/an2024.csv", "Stocuri;i1\nCifra de afaceri;i2\nSalariați;i3")
    source, format = {"path": "data/*.txt"}, {"legend": r"\.csv$"}
    project.config("d", source=source, format=format, releases="series", columns=COLUMNS)
    without, _ = project.ingest("d")
    assert "No file of this release matches format.legend" in without.reason
    project.write("data/an2024.csv", "Stocuri;i2\nCifra de afaceri;i1\nSalariați;i3")
    project.ingest("d")
    assert project.query("SELECT _release, sum(turnover) FROM silver.d GROUP BY 1") == [("2024", 450)]
    assert [cli(*command).code for command in (["findings", "d"], ["explain", "d", "--row", "2"])] == [0, 0]
