import duckdb
import pytest

from canovix_assets.entities.forms import keyed
from canovix_assets.entities.updating import update

#: Each case is the rows of a first source, those of a second, and the rows that end as one entity.
CASES = {
    "a CUI decides, though the website differs": (["a1;Alfa;#1;CJ;alfa.ro"], ["a2;Altul;RO #1;IS;altul.ro"], {"a1 a2"}),
    "then a domain": (["b1;Beta SRL;#2;;https://www.beta.ro/x"], ["b2;;;;BETA.ro"], {"b1 b2"}),
    "then a name in a county": (["c1;S.C. Țesătoria S.R.L.;#3;Jud. Cluj"], ["c2;TESATORIA;123;CJ"], {"c1 c2"}),
    "not in another county": (["d1;Delta;;CJ"], ["d2;Delta;;IS"], {"d1", "d2"}),
    "not against a CUI": (["e1;Eta;#4;CJ;eta.ro"], ["e2;Eta;#5;CJ;eta.ro"], {"e1", "e2"}),
    "not against a domain": (["f1;Fita;;CJ;fita.ro"], ["f2;Fita;;CJ;fita.com"], {"f1", "f2"}),
    "not among two candidates": (["g1;Gama;#6;CJ", "g2;Gama;#7;CJ"], ["g3;Gama;;CJ"], {"g1", "g2", "g3"}),
    "not for two claimants": (["h1;Hora;;CJ"], ["h2;Hora;#8;CJ", "h3;Hora;#9;CJ"], {"h1", "h2", "h3"}),
    "no county, and no identifier": (["i1;Iota;;CJ"], ["i2;Iota SA"], {"i1 i2"}),
    "no county, but an identifier": (["j1;Jiul;;CJ;jiul.ro"], ["j2;Jiul"], {"j1", "j2"}),
    "not a short name": (["k1;AB SRL;;CJ", "k2;AB SA;;CJ"], ["k3;AB;;CJ"], {"k1", "k2", "k3"}),
    "not a domain of two names": (["l1;Lira;;;mail.ro"], ["l2;Luna;;;mail.ro"], {"l1", "l2"}),
    "not a domain of two counties": (["m1;Cuca;;AG;cuca.ro"], ["m2;Cuca;;GL;cuca.ro"], {"m1", "m2"}),
    "a shared domain is no conflict": (["n1;Nuca;;CJ;mail.ro"], ["n2;Nuca;;CJ;nuca.ro"], {"n1 n2"}),
    "a name gains its CUI": (["o1;Omega;;CJ"], ["o2;Omega;#0;CJ", "o3;;#0"], {"o1 o2 o3"}),
    "a commune is not a firm": (
        ["q1;Comuna Albac;;AB", "q2;Albac SRL;;AB"],
        ["q3;PRIMARIA ALBAC;;AB"],
        {"q1 q3", "q2"},
    ),
    "within one file, in any order": (["p1;Pi Grup;;CJ", "p2;Pi Grup;;CJ;pi.ro"], [], {"p1 p2"}),
}


def test_rows_match_only_where_it_is_safe(register):
    for place, dataset_id in enumerate(("first", "second")):
        register.load(dataset_id, *(row for case in CASES.values() for row in case[place]))
    groups = register.groups()
    found = {name: {group for group in groups if group[0] == case[0][0][0]} for name, case in CASES.items()}
    assert found == {name: case[2] for name, case in CASES.items()}
    methods = {label: method for label, (_, method) in register.links().items()}
    expected = {"a1": "new", "a2": "cui", "b2": "domain", "c2": "name", "o2": "name", "o3": "cui"}
    assert {label: methods[label] for label in expected} == expected

    added_to = register.tables()
    update(register.project.home, force=True)
    assert register.tables() == added_to


def test_a_cui_does_not_match_against_a_declared_domain(register, cli):
    entity = {"name": "name", "cui": "cui", "domain": "website"}
    register.load(
        "first", "a1;Alfa;#1;;alfa.ro", "b1;Beta;#2", "c1;Cema;#3;;cema.ro", "d1;Dor;#4;;dor.ro", entity=entity
    )
    second = ["a2;Alfa;#1;;alfa.com", "b2;Beta;#2;;beta.ro", "c2;Cema;#3", "d2;Dor;#4;;mail.ro", "e1;Eta;;;mail.ro"]
    register.load(
        "second", *second, "a7;Alfa;#1;;alfa.ro", "a8;Alfa;#1", "f1;Fir;#5;;fir.ro", "f2;Fir;#5;;fir.com", entity=entity
    )
    for release, rows in ((2021, ["a3;Alfa;#1;;alfa.com", "a4;Alfa;#1"]), (2022, ["a5;Alfa;#1;;alfa.ro", "a6;;#1"])):
        register.load("third", *rows, entity=entity, release=release)
    assert register.groups() == {"a1 a5 a7 a8", "a2 a3", "a4 a6", "b1 b2", "c1 c2", "d1 d2", "e1", "f1", "f2"}
    assert register.project.query("SELECT count(*), count(DISTINCT entity_id) FROM meta.entities") == [(9, 9)]
    assert register.id_of("a2") in cli("entities", "show", register.cui(1)).err

    assert cli("entities", "merge", register.id_of("f1"), register.id_of("f2"), "--reason", "One firm").code == 0
    assert cli("entities", "show", register.cui(5), "--json").json["entity_id"] == register.id_of("f2")
    added_to = register.tables()
    update(register.project.home, force=True)
    assert register.tables() == added_to


def test_a_release_that_repeats_unmatched_rows_makes_no_more_entities(register):
    rows = ["{0}1;Gama;#1;CJ", "{0}2;Gama;#2;CJ", "{0}3;Gama;;CJ", "{0}4;AB;;CJ", "{0}5;AB;;CJ"]
    for release, letter in ((2021, "a"), (2022, "b")):
        register.load("firms", *(row.format(letter) for row in rows), release=release)
    assert register.groups() == {f"a{number} b{number}" for number in range(1, 6)}


def test_every_row_is_linked_or_skipped_with_a_reason(register, cli):
    register.load("firms", "a;Alfa;;;mail.ro", "b;Beta;;;mail.ro", "c;;;;mail.ro", "d;;123", "e;;;CJ")
    assert register.groups() == {"a", "b"}
    assert [(row["_row"], row["reason"]) for row in cli("entities", "skipped", "--json").json] == [
        (4, "It has no name or CUI, and its domain is used by several organisations"),
        (5, "It has no name, and its CUI is not valid"),
        (6, "It has no name, CUI or domain"),
    ]
    register.load("other", "f;Fita", columns=[], entity={"name": "denumire"})
    assert cli("entities", "skipped", "--json").json[-1]["reason"] == "The release has no column denumire"


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ('S.C. "Mureşul" S.R.L.-D.', "muresul"),
        ("POP ION ÎNTREPRINDERE INDIVIDUALĂ", "popion"),
        ("P.F.A. Pop Ion", "popion"),
        ("Casa Mea", "casamea"),
        ("Scara SA", "scara"),
        ("Carol II SRL", "carolii"),
        ("Primăria Orașului Anina", "anina"),
        ("--", None),
    ],
)
def test_a_name_key_ignores_spelling_and_the_legal_form(name, key):
    assert duckdb.execute(f"SELECT name_key FROM ({keyed('(SELECT ? AS name)')})", [name]).fetchall() == [(key,)]


def test_rows_that_need_no_matching_still_meet_those_that_do(register):
    register.load("firms", "a;Alfa;#1;CJ", "b;Beta;#2;CJ;beta.ro", "c;Gama;#3;CJ", release="2021")
    register.load("firms", "d;Alfa;#1;CJ", "e;Beta;#2;CJ;beta.ro", "f;Gama Nova;#3;CJ", release="2022")
    register.load("other", "g;ALFA SRL;;CJ;alfa.ro", "h;Alfa;#4;AB", "i;Beta;;;beta.ro")
    assert register.groups() == {"a d g", "b e i", "c f", "h"}
    tables = register.tables()
    assert len(tables["entities"]) == 4
    assert register.profile("a")["domain"] == "alfa.ro"
    update(register.project.home, force=True)
    assert register.tables() == tables
