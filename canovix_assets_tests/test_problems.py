import json
import pickle
from decimal import Decimal
from pathlib import Path

from canovix_assets.errors import Refused
from canovix_assets.problems import WITHIN, Problem, ProblemKind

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
