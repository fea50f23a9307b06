"""Whatever goes wrong with a file, no answer, page or alert holds a cell of a column that is not served."""

import io
import re
import zipfile

import openpyxl
import pytest

from canovix_assets.alerts.outbox import history
from canovix_assets.errors import Refused
from canovix_assets.findings.stored import analyse_dataset
from canovix_assets.steps import follow
from canovix_assets_tests.api.test_withheld import everything

WORD, NUMBER, PERSON = "zebraquill", "86421357", "1800101221144"
#: A quote of each kind, so that no way of quoting a cell can be closed early.
CELL = f"o'{WORD}” {NUMBER} {PERSON}"
CANARIES = re.compile(rf"{WORD}|86\D?421\D?357|{PERSON[:8]}", re.IGNORECASE)
COLUMNS = [
    {"name": "name", "source": "Nume", "required": True},
    {"name": "amount", "source": "Suma", "type": "integer", "min": 0},
    {"name": "illness", "source": "Boala", "personal": "drop", "pattern": "o'.*"},
    {"name": "pay", "source": "Plata", "personal": "drop", "type": "integer"},
]
HEADER = ["Nume", "Suma", "Boala", "Plata", "Detalii"]


def rows(count=20, start=0, amount="{}"):
    return [[f"firm{n}", amount.format(n * n + 3), CELL, NUMBER, CELL] for n in range(start, start + count)]


def table(*more, count=20, start=0, header=HEADER, amount="{}"):
    return [[f"Lista {CELL}"], [], header, *rows(count, start, amount), *more, [], [f"Sursa: {CELL}"]]


def csv(lines):
    width = max(map(len, lines[:9]))
    return "".join(";".join([*line, *[""] * (width - len(line)) * (len(line) < 2)]) + "\n" for line in lines)


def workbook(**sheets):
    book, saved = openpyxl.Workbook(write_only=True), io.BytesIO()
    for name, lines in sheets.items():
        sheet = book.create_sheet(name)
        for line in lines:
            sheet.append(line)
    book.save(saved)
    return saved.getvalue()


def archive(members):
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w") as packed:
        for name, content in members.items():
            packed.writestr(name, content)
    return saved.getvalue()


def damaged_workbook():
    with zipfile.ZipFile(io.BytesIO(workbook(a=table()))) as book:
        return archive({name: book.read(name).replace(b'r="A4"', f'r="{WORD}"'.encode()) for name in book.namelist()})


GOOD = csv(table())
PAGE = f"<html><title>{CELL}</title><h1>{CELL}</h1></html>"
STACKED = csv([HEADER, *rows(), [], [CELL, "An", "Loc", "Zi", "Ora"], *rows(start=30)])
#: Without the declared columns, it may be left out.
UNRELATED = STACKED.replace("Nume;Suma;Boala;Plata", "Firma;Numar;Nota;Cod")
ODD_ROWS = [["short", CELL], ["long", CELL, "5", CELL, NUMBER, CELL], ["", "4", CELL, WORD, CELL], HEADER]
#: Each release's files, and what others are told of it.
CASES = [
    ({"a.csv": csv(table(*ODD_ROWS, count=60))}, "that the config does not declare"),
    ({"a.csv": csv(table(["TOTAL", "2540", "", NUMBER, ""]))}, "The stated total of amount is 2,540"),
    ({"a.csv": GOOD, "b.csv": GOOD}, "It is a copy of"),
    ({"a.csv": GOOD, "b.xlsx": workbook(a=table())}, "It is a copy of"),
    ({"a.csv": GOOD, "b.csv": csv([[CELL, "An"], *([CELL, str(n)] for n in range(9))])}, "another table than"),
    ({"a.csv": GOOD, "b.html": PAGE}, "was left out. The file is an HTML page"),
    ({"a.csv": GOOD, "b.txt": UNRELATED}, "was left out. This is not one table but 2"),
    ({"a.csv": GOOD, "b.txt": STACKED}, "not one table but 2"),
    ({"a.zip": archive({"a.csv": GOOD, "b.html": PAGE, "c.txt": UNRELATED, "d.md": CELL})}, "a companion file"),
    ({"a.xlsx": workbook(a=table(), b=[[CELL, "An"], [CELL, 1]], c=[[CELL]], d=[], e=table())}, "its header differs"),
    ({"a.csv": csv(table(header=["Nume", f"Suma {WORD}", *HEADER[2:]]))}, "amount (Suma) is not in the header"),
    ({"a.csv": csv(rows())}, "name (Nume) is not in the header"),
    ({"a.csv": csv(table(amount="-{}"))}, "No row would be served"),
    ({"a.csv": csv(table(*ODD_ROWS * 3))}, "max_rejected_pct"),
    ({"a.csv": csv(table(*rows(9, 40, "many")))}, "cannot be read as its type"),
    ({"a.csv": STACKED}, "not one table but 2"),
    (
        {"a.csv": csv([[*HEADER, "", *HEADER], *([*a, "", *b] for a, b in zip(rows(), rows(start=30), strict=True))])},
        "not one table but 2",
    ),
    ({"a.html": PAGE}, "an HTML page with no table"),
    ({"a.html": f"<html><table><tr><td>{CELL}"}, "cut short"),
    ({"a.zip": archive({"b.html": PAGE})}, "The archive holds no table"),
    ({"a.zip": archive({"a.csv": GOOD})[:-30]}, "cut short"),
    ({"a.csv": f"%PDF-{CELL}"}, "a PDF document"),
    ({"a.xlsx": damaged_workbook()}, "past the limit"),
    ({"a.xlsx": workbook(a=table(), b=table(start=5))}, "mostly the same rows"),
    ({"a.csv": "".join(f"{NUMBER},{n}\n" for n in range(10, 20))}, "one number or several"),
    ({"a.csv": "".join(f'"{";".join(row)}"\n' for row in rows())}, "wrapped whole"),
    ({"a.csv": csv(table(["big", "1", CELL * 40_000, "1", ""]))}, "over the limit of"),
    ({"a.csv": GOOD, "b.csv": csv(table(start=2))}, "mostly the same rows"),
    ({"a.csv": GOOD, "b.csv": csv(table(start=50, header=[*HEADER[:4], WORD]))}, "different tables"),
    ({"a.csv": csv(table(amount="{} eur")), "b.csv": csv(table(start=50, amount="{} lei"))}, "is in lei, but in EUR"),
]


def load(project, cases, **config):
    project.config("d", releases="series", **config)
    for year, (files, _) in enumerate(cases, start=1991):
        for name, content in files.items():
            project.write(f"data/d/{year}_{name}", content)
    outcomes = project.ingest("d")
    follow(project.home, "d")
    analyse_dataset(project.home, "d")
    return outcomes


def leaks(project, api, canaries=CANARIES):
    releases = [release["release"] for release in api.read("datasets/d")["releases"]]
    paths = ("/v1/datasets/d/quality", "/v1/datasets/d/findings", "/v1/datasets/d/quarantine", "/datasets/d/quality")
    said = {f"{path} {key}": api.get(path, params={"release": key}).text for key in releases for path in paths}
    with project.home.read() as ledger:
        said |= {title: body for _, _, _, title, body, _ in history(ledger, standing_only=False)}
    return found_in(said, canaries)


def found_in(texts, canaries=CANARIES):
    found = ((place, text, canaries.search(text)) for place, text in texts.items())
    return {place: text[max(at.start() - 90, 0) : at.end()] for place, text, at in found if at}


def test_the_cause_is_told_without_the_cells(project, api):
    outcomes = load(project, CASES, columns=COLUMNS)

    assert sum(bool(CANARIES.search(outcome.reason or "")) for outcome in outcomes) > 4
    for outcome, (_, cause) in zip(outcomes, CASES, strict=True):
        assert cause in api.get(f"/v1/datasets/d/quality?release={outcome.release}").text
    assert leaks(project, api) | found_in(everything(api)) == {}


def test_with_every_column_served_a_personal_number_is_still_masked(project, api):
    cut = STACKED.replace(f"{CELL};An", f"{'x' * 47} {PERSON};An")
    cases = [(files, cause) for files, cause in CASES if "b.html" in files or "a.zip" in files]
    load(project, [*cases, ({"a.csv": cut}, "")])

    assert leaks(project, api, re.compile(PERSON[:8])) == {}


@pytest.mark.parametrize("fault", [Refused, ValueError])
def test_a_message_that_is_not_known_is_withheld(project, api, monkeypatch, fault):
    def fail(*_, **__):
        raise fault(f"It has {CELL} in it.")

    monkeypatch.delenv("CANOVIX_DEBUG")
    monkeypatch.setattr("canovix_assets.findings.archived.reopen", fail)
    load(project, CASES[:1], columns=COLUMNS)
    monkeypatch.setattr("canovix_assets.pipeline.load.select", fail)
    outcome = load(project, CASES[:2], columns=COLUMNS)[-1]

    assert ("a fault of its own" in outcome.reason) == (fault is ValueError)
    assert "damaged" not in outcome.reason and "try again" not in outcome.reason.lower()
    assert leaks(project, api) == {}


def test_a_visitor_with_no_key_is_told_only_why_a_file_is_queued(project, cli, serve):
    project.write("../inbox/page.csv", PAGE)
    cli("onboard", project.root / "inbox")
    api = serve(is_public=True)

    assert CANARIES.search(api.get("/queue").text)
    assert "an HTML page with no table" in (page := api.stranger.get("/queue").text)
    assert not CANARIES.search(page)
