import json
import pickle
from decimal import Decimal
from pathlib import Path

from canovix_assets.errors import Refused
from canovix_assets.languages import ROMANIAN, translate
from canovix_assets.problems import WITHIN, Problem, ProblemKind, field_names
from canovix_assets.report_problems import WITHHELD_COLUMN, public_report, with_warnings
from canovix_assets.store.catalog import unmeasured_report
from canovix_assets_tests.messages import templates, untranslated

UNREADABLE = ProblemKind(
    "cast_failed",
    "{failed:value|values} in {column} cannot be read, such as {examples:r}.",
    public="{failed:value|values} in {column} cannot be read.",
)
NESTED = WITHIN(place="a.csv", problem=UNREADABLE(column="suma", failed=1200, cells={"examples": ["Pop {0}", "?"]}))


def test_only_the_operator_sees_cells():
    assert str(NESTED) == "a.csv: 1,200 values in suma cannot be read, such as 'Pop {0}', '?'."
    assert NESTED.worded() == "a.csv: 1,200 values in suma cannot be read."
    assert "Pop" not in json.dumps(NESTED.without_cells().to_json())


def test_a_plain_sentence_and_a_kind_without_public_wording_are_withheld():
    quoting = ProblemKind("quoting", "It holds {cell}.")(cells={"cell": "Popescu"})
    for problem in (Refused("It holds Popescu.").problem, quoting):
        assert str(problem) == "It holds Popescu."
        assert "Popescu" not in problem.worded()


def test_a_problem_survives_json_and_pickling():
    total = ProblemKind("total", "{stated:,f} in {path}")(stated=Decimal("1234.50"), cells={"path": Path("/a")})
    for problem in (NESTED, total):
        assert Problem.from_json(json.loads(json.dumps(problem.to_json()))) == problem
        assert pickle.loads(pickle.dumps(Refused(problem))).problem == problem
    assert str(total) == "1,234.50 in /a"


def test_a_problem_is_known_by_its_kind_at_any_depth():
    assert NESTED.is_a(UNREADABLE)
    assert not Refused(str(NESTED)).problem.is_a(UNREADABLE)


def test_masking_reaches_nested_cells():
    assert "Pop" not in str(NESTED.masked(lambda text: text.replace("Pop", "***")))


def test_a_figure_that_the_public_wording_leaves_out_is_not_served():
    dead = ProblemKind("dead_link", "{url} answered {status}.", public="It answered {status}.")
    assert dead(url="https://user:secret@example.org", status=404).without_cells().figures == {"status": 404}


def test_every_problem_has_its_romanian_with_the_same_fields():
    assert len(templates()) > 300
    assert untranslated() == []
    assert [each for each in templates() if field_names(translate(each, ROMANIAN)) != field_names(each)] == []


def test_romanian_has_its_own_plurals_and_marks():
    broken = ProblemKind("unexpected_rows", "The rule `{rule}` does not hold in {rows:row|rows}.")
    endings = [broken(rule="a", rows=rows).worded(language=ROMANIAN).rpartition("în ")[2] for rows in (1, 19, 20, 1101)]
    assert endings == ["1 rând.", "19 rânduri.", "20 de rânduri.", "1.101 rânduri."]


def test_a_dropped_column_hides_its_own_warnings_and_no_other():
    differs = ProblemKind("total_differs", "The stated total of {column} differs.")
    report = with_warnings(unmeasured_report(), [differs(column="people"), differs(column="total")])
    shown = public_report(report, serves_every_cell=False, dropped={"total"}, home="/home")
    assert shown["warnings"] == ["The stated total of people differs.", str(WITHHELD_COLUMN())]


def test_a_sentence_in_a_report_of_format_1_is_private():
    report = unmeasured_report(["Row 3 holds 'Popescu'."]) | {"warnings": ["Popescu again."]}
    assert "Popescu" not in json.dumps(public_report(report, serves_every_cell=False, dropped=(), home="/home"))
