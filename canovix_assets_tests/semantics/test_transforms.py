from decimal import Decimal

import pyarrow as pa
import pytest

from canovix_assets.config.columns import Column
from canovix_assets.config.table import TableSpec
from canovix_assets.errors import ConfigError
from canovix_assets.normalize.typed_cells import as_published
from canovix_assets.semantics.lookups import data_files, label_codes, upstream_datasets
from canovix_assets.semantics.transforms import build_transform


def derived(**keys):
    return Column.model_validate({"name": "result", **({} if "token" in keys else {"from": "given"}), **keys})


@pytest.fixture
def apply(tmp_path):
    def run(values, **keys):
        transform = build_transform(derived(**keys), tmp_path, lambda dataset_id: None)
        return as_published(transform(pa.array(values), None)).to_pylist()

    return run


def test_text_codes_match_exactly_and_numeric_codes_by_value(apply):
    labels = {"01": "urban", "3": "rural"}
    assert apply(["01", "1", None], labels=labels) == ["urban", None, None]
    assert apply([1, 3, 2], labels=labels) == ["urban", "rural", None]
    assert apply([Decimal("3.00")], labels=labels) == ["rural"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1250"])
@pytest.mark.parametrize("text", ['1,"Oraş, mic"\n\nN/A,Fără\n', "cod;nume;\r\n1; Oraş, mic ;\r\nN/A;Fără;\r\n"])
def test_a_labels_file_reads_as_people_save_it(apply, tmp_path, encoding, text):
    (tmp_path / "codes.csv").write_bytes(text.encode(encoding))
    assert apply(["1", "N/A"], labels="codes.csv") == ["Oraş, mic", "Fără"]
    assert "N/A" in label_codes(derived(labels="codes.csv"), tmp_path)


@pytest.mark.parametrize(("text", "cause"), [(None, "are not at"), ("1\n2\n", "no labels"), ("1,a\n1,b", "two labels")])
def test_a_bad_labels_file_is_named(apply, tmp_path, text, cause):
    if text:
        (tmp_path / "codes.csv").write_text(text)
    with pytest.raises(ConfigError, match=cause):
        apply(["1"], labels="codes.csv")


@pytest.mark.parametrize(
    ("value", "source", "target", "expected"),
    [
        ("1234.567", "mii lei", "lei", "1234567"),
        ("-0.10", "mil. lei", "RON", "-100000"),
        ("1", "lei", "miliarde de lei", "0.000000001"),
        ("0", "lei", "mld lei", "0"),
        ("12345678901234567890.12345", "mii euro", "EUR", "12345678901234567890123.45"),
        ("25000", "ROL", "lei", "2.5"),
        ("1.5", "mii persoane", "persoane", "1500"),
        ("0.3", "mii tone", "kg", "300000"),
        ("1.1", "ha", "mp", "11000"),
        ("2", "MWh", "kWh", "2000"),
        ("2", "mWh", "MWh", "0.000000002"),
        ("0.1", "lb", "kg", "0.045359237"),
        ("36.6", "degC", "degF", "97.88"),
        ("3.5", "%", "fraction", "0.035"),
        ("1500", "ml", "litri", "1.5"),
        ("90", "min", "ore", "1.5"),
        ("20", "min", "ore", "0.333333333333333"),
    ],
)
def test_conversions_are_exact(apply, value, source, target, expected):
    assert apply([Decimal(value), None], convert={"from": source, "to": target}) == [expected, None]


@pytest.mark.parametrize(
    ("value", "source", "target", "cause"),
    [
        (1, "lei", "euro", "exchange rates"),
        (1, "mc", "kg", "two units of one kind"),
        (1, "saci", "kg", "saci"),
        (1, "kg (", "kg", "cannot convert"),
        ("1", "mii lei", "lei", "type: decimal"),
    ],
)
def test_an_impossible_conversion_says_why(apply, value, source, target, cause):
    with pytest.raises(ConfigError, match=cause):
        apply([value], convert={"from": source, "to": target})


def test_a_token_is_the_group_or_else_the_match(apply):
    assert apply(["2024/batch07.csv", "other.csv"], token=r"batch(\d+)") == ["07", None]
    assert apply(["2024/batch07.csv"], token=r"\d{4}") == ["2024"]


COUNTIES = {
    "CJ": ["Jud. Cluj", "JUDEŢUL CLUJ", "Jude?ul Cluj", "cj", "RO-CJ", "RO113"],
    "B": ["MUN. BUC.", "Municipiul Bucureşti", "M.Bucuresti", "Sector 3", "București Sectorul 6", "Buc. sect. 2", "B"],
    "SM": ["SATU M.", "SATU_MARE", "Satu-Mare", "S. Mare", "SATUMARE"],
    "DB": ["DIMBOVITA", "Dâmboviþa", "D?MBOVI?A"],
    "CS": ["CARA?-SEVERIN", "CARAS", "Caraş - Severin"],
    "BN": ["BISTRITA N.", "B-NASAUD"],
    None: ["BRA", "CA", "Cluj-Napoca", "Bucuresti-Ilfov", "TOTAL", "12", "Oltenia", "???", "Jud.", "Sector 7", "S1"],
}


@pytest.mark.parametrize("code", COUNTIES)
def test_county_spellings(apply, code):
    assert apply(COUNTIES[code], canonical="county") == [code] * len(COUNTIES[code])


def test_a_maker_has_one_name(apply):
    spellings = ["MERCEDES BENZ", "Mercedes- Benz A.G.", "VW", "Škoda", "U.T.B.", "MAZDA-FORD", "NECUNOSCUT"]
    names = ["MERCEDES-BENZ", "MERCEDES-BENZ", "VOLKSWAGEN", "SKODA", "UTB", None, None]
    assert apply(spellings, canonical="manufacturer") == names


def test_users_add_to_the_alias_tables(apply, tmp_path):
    (tmp_path / "_manufacturers.csv").write_text("Dacia,UAP\nRANGE ROVER\nATELIER,ATELIERUL\n")
    (tmp_path / "_counties.csv").write_text("CJ,Kolozs\n")
    assert apply(["uap", "Range Rover", "Atelierul"], canonical="manufacturer") == ["DACIA", "RANGE ROVER", "ATELIER"]
    assert apply(["Kolozs"], canonical="county") == ["CJ"]
    (tmp_path / "_counties.csv").write_text("Kolozs,CJ\n")
    with pytest.raises(ConfigError, match="plate code"):
        apply(["Kolozs"], canonical="county")


def test_a_config_says_what_it_depends_on(tmp_path):
    for name in ("codes.csv", "_counties.csv"):
        (tmp_path / name).touch()
    place = {"name": "place", "from": "given", "canonical": "locality"}
    spec = TableSpec.model_validate({"columns": [{"name": "given"}, derived(labels="codes.csv"), place]})
    assert [path.name for path in data_files(spec, tmp_path)] == ["codes.csv", "counties.csv", "_counties.csv"]
    assert (upstream_datasets(spec), upstream_datasets(TableSpec())) == (["siruta"], [])
