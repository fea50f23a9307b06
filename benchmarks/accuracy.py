"""Scores Canovix on files whose right answers are known.

Usage: python benchmarks/accuracy.py DATA [SUITE ...] [--verbose]

Each file is right, refused (Canovix said no, with a reason) or wrong (it served something else, or crashed).
DATA holds the files and their answers, one JSON object to a line:

    cases.yaml                                   cases     small inputs, each with its result
    corpus/files/, corpus/truth.jsonl            corpus    real files: rows, columns, sums and cells
    corpus/tables.jsonl                          tables    tables that are chosen by their captions
    corpus/long.jsonl                            long      wide tables that are read in long form
    budgets/files/, budgets/truth.jsonl          budgets   annexes of a budget: the stated total and its unit
    public/totals/, public/headers/,             totals, headers, dialect
      public/dialect/ (files/, truth.jsonl)
    public/errors/*/dirty.csv, clean.csv         errors    precision and recall of the findings, by cell
"""

import argparse
import csv
import json
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import date
from decimal import Decimal, InvalidOperation
from functools import cache, partial, reduce
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from case_files import write_case

import canovix_assets as canovix

Answer = dict[str, Any]
#: A check yields each way in which the result is not the answer.
Faults = Iterator[str]

#: For the suites that judge the reading alone, whatever the gate would make of it.
OPEN_GATE = dict.fromkeys(("max_rejected_pct", "max_cast_failed_pct", "max_duplicate_loss_pct"), 100)
#: A cell that is plainly missing counts neither as an error nor as a false alarm.
MISSING = {"", "-", "–", ".", "n/a", "na", "n.a.", "null", "nan", "nedisponibil", "empty"}


class Result:
    """What `canovix.clean` gave, in the forms that the checks ask about."""

    def __init__(self, path: Path, **config: Any) -> None:
        cleaned = canovix.clean(path, **config)
        self.report, self.count = cleaned.report, cleaned.table.num_rows
        self.columns = cleaned.table.sort_by([("_sheet", "ascending"), ("_row", "ascending")]).to_pydict()
        self.row_numbers = self.columns["_row"]
        self.columns = {name: values for name, values in self.columns.items() if not name.startswith("_")}
        self.quarantine = cleaned.quarantine.sort_by("_row").to_pylist()
        self.totals = [row for row in self.quarantine if "total_row" in row["reason_codes"]]

    @property
    def rows(self) -> list[list[Any]]:
        return [list(row) for row in zip(*self.columns.values(), strict=True)]

    def cells(self) -> Iterator[Any]:
        for values in self.columns.values():
            yield from values

    def check_sum(self, wanted: float, *, may_be_text: bool = False) -> Faults:
        sums = [add_up(values, may_be_text) for values in self.columns.values()]
        sums = [total for total in sums if total is not None]
        if not any(abs(total - Decimal(str(wanted))) < Decimal("0.001") for total in sums):
            yield f"no column adds up to {wanted}: the sums are {', '.join(map(str, sums[:6]))}"

    def check_unit(self, unit: str) -> Faults:
        if all(column.get("unit") != unit for column in self.report["columns"].values()):
            yield f"no column has the unit {unit!r}"


def add_up(values: list[Any], may_be_text: bool) -> Decimal | None:
    """The sum of a column, or None if it holds anything but numbers."""
    total = Decimal(0)
    for value in values:
        if isinstance(value, str) and may_be_text:
            try:
                total += Decimal(value.replace(",", "."))
            except InvalidOperation:
                return None
        elif isinstance(value, int | float | Decimal):
            total += Decimal(str(+value))
        elif value is not None:
            return None
    return total


def equal(found: Any, wanted: Any) -> bool:
    """Numbers are equal by value. Anything else must have the wanted type too, so `"1"` is not `1`."""
    if type(wanted) is list:
        return len(found) == len(wanted) and all(equal(*pair) for pair in zip(found, wanted, strict=True))
    if type(wanted) in (int, float):
        return isinstance(found, int | float | Decimal) and Decimal(str(found)) == Decimal(str(wanted))
    return type(found) is type(wanted) and found == wanted


def folded(text: object) -> str:
    return " ".join(str(text).casefold().split())


def must_be_refused(path: Path, **config: Any) -> Faults:
    try:
        result = Result(path, **config)
    except canovix.Refused:
        return
    yield f"{result.count} rows are served of a file that must be refused"


# The suites


def check_case(case: Answer) -> Faults:
    config = dict(case.get("config", {}))
    if case.get("gate") != "default":
        config["gate"] = OPEN_GATE
    if "types" in case:
        config["columns"] = [{"name": name, "type": type_name} for name, type_name in case["types"].items()]
    with tempfile.TemporaryDirectory() as folder:
        path = write_case(case, Path(folder))
        if case.get("refused"):
            yield from must_be_refused(path, **config)
            return
        try:
            result = Result(path, **config)
        except canovix.Refused:
            if not case.get("or_refused"):
                raise
            return
    yield from compare_case(result, case)


def compare_case(result: Result, case: Answer) -> Faults:
    rows, report = result.rows, result.report
    observed = {
        "rows": rows,
        "first": rows[0] if rows else [],
        "last": rows[-1] if rows else [],
        "count": result.count,
        "names": list(result.columns)[: len(case.get("names", ()))],
        "codes": [row["reason_codes"][0] for row in result.quarantine],
        "at": [row["_row"] for row in result.quarantine],
    }
    comparisons = [(key, found, case[key]) for key, found in observed.items() if key in case]
    for key, wanted in case.get("report", {}).items():
        comparisons.append((key, reduce(lambda part, name: part[name], key.split("."), report), wanted))
    accounted = report["rows_served"] + report["rows_rejected"] + report["rows_set_aside"]
    comparisons.append(("rows accounted for", accounted + report["padding_rows_dropped"], report["source_rows"]))
    yield from (f"{key}: {found}, not {wanted}" for key, found, wanted in comparisons if not equal(found, wanted))
    if "sum" in case:
        yield from result.check_sum(case["sum"])
    if "unit" in case:
        yield from result.check_unit(case["unit"])


def check_real_file(path: Path, answer: Answer) -> Faults:
    if answer["difficulty"] == "not_a_table":
        yield from must_be_refused(path)
        return
    has_several_sheets = answer.get("non_empty_sheets", 1) > 1
    result = Result(path, format={"sheet": answer["sheet"]} if has_several_sheets else {})
    if "data_rows" in answer:
        records = answer["data_rows"] - answer.get("total_rows", len(result.totals))
        if result.count != records:
            yield f"{result.count} rows are served, not {records}"
        if len(result.totals) > 4 * result.count:
            yield f"{len(result.totals)} rows are set aside as the totals of only {result.count}"
    # Empty columns may be dropped, and `section` may be added.
    if not answer.get("columns_with_data", answer["columns"]) <= len(result.columns) <= answer["columns"] + 1:
        yield f"{len(result.columns)} columns are served, not {answer['columns']}"
    for probe in answer["probes"]:
        yield from check_probe(result, probe, are_totals_known="total_rows" in answer)


def check_probe(result: Result, probe: Answer, are_totals_known: bool) -> Faults:
    """One fact about a real file: a column's sum, a cell's text, or a date."""
    # A sum that was taken over unlabelled totals says nothing about the records.
    if "sum" in probe and ("sum_without_totals" in probe or are_totals_known or not result.totals):
        wanted = probe.get("sum_without_totals", probe["sum"])
        yield from result.check_sum(wanted, may_be_text=bool(probe.get("on_identifier")))
    elif "text" in probe:
        is_in_a_total = any(probe["text"] in str(row["raw_payload"]) for row in result.totals)
        if not is_in_a_total and probe["text"] not in result.cells():
            yield f"no cell reads {probe['text']!r}"
    elif "date" in probe:
        days = {cell.isoformat()[:10] for cell in result.cells() if isinstance(cell, date)}
        if probe["date"] not in days:
            yield f"no cell holds the date {probe['date']}"


def check_budget(path: Path, answer: Answer) -> Faults:
    result = Result(path)
    yield from result.check_sum(answer["total"])
    yield from result.check_unit(answer["unit"])


def check_totals(path: Path, answer: Answer) -> Faults:
    result = Result(path, gate=OPEN_GATE)
    served = set(result.row_numbers)
    for total, parts in answer["sums"]:
        if total in served and served & set(parts):
            yield f"row {total} is served together with its parts, rows {parts}"
    if lost := [row["_row"] for row in result.totals if row["_row"] in answer["plain"]]:
        yield f"rows {lost} are records, but are set aside as totals"


@cache
def tables_of(path: Path) -> list[Any]:
    return list(canovix.tables(path))


def check_captioned_table(path: Path, answer: Answer) -> Faults:
    """Right if any table under the answer's sheet and caption is. Otherwise the last of them decides."""
    sheet, caption = folded(answer["sheet"] or ""), folded(answer["caption"] or "")
    verdict: list[str] | canovix.Refused = canovix.Refused(f"no table has the caption {answer['caption']!r}")
    for table in tables_of(path):
        if folded(table.sheet or "") != sheet or caption not in folded(table.title or ""):
            continue
        try:
            verdict = list(compare_table(Result(path, format={"table": table.number}), answer))
        except canovix.Refused as refusal:
            verdict = refusal
        if verdict == []:
            return
    if isinstance(verdict, canovix.Refused):
        raise verdict
    yield from verdict


def compare_table(result: Result, answer: Answer) -> Faults:
    # Some tables have more than one right reading. The sum is that of the first.
    counts = answer.get("rows", [result.count])
    if result.count not in counts:
        yield f"{result.count} rows are served, not {counts}"
    if "sum" in answer and result.count == counts[0]:
        yield from result.check_sum(answer["sum"])
    text = folded(list(result.columns.values()))
    if not any(all(folded(label) in text for label in labels) for labels in answer.get("labels", [[]])):
        yield f"the rows lack the labels {answer['labels']}"


def check_long_form(path: Path, answer: Answer) -> Faults:
    result = Result(path, format={"sheet": answer["sheet"] or None}, unpivot="auto")
    cells = answer["records"] * answer["wide_columns"]
    if not answer["numeric_cells"] <= result.count <= cells:
        yield f"{result.count} rows are served, not {cells}"
    yield from result.check_sum(answer["sum"])
    probe = answer["probe"]
    for row in result.rows:
        numbers = [float(cell) for cell in row if isinstance(cell, int | Decimal)]
        if any(abs(number - probe["value"]) < 1e-6 for number in numbers):
            texts = [folded(cell) for cell in row]
            if all(any(folded(probe[key]) in text for text in texts) for key in ("row_label", "heading")):
                return
    yield f"no row holds {probe}"


def check_bounds(path: Path, answer: Answer) -> Faults:
    result = Result(path, gate=OPEN_GATE)
    rows = result.row_numbers + [row["_row"] for row in result.totals]
    starts_well = max(answer["header_rows"]) < min(rows) <= answer["first_data_row"]
    if not starts_well or max(rows) != answer["last_data_row"]:
        yield f"the data is on rows {min(rows)}-{max(rows)}, not {answer['first_data_row']}-{answer['last_data_row']}"


def check_dialect(path: Path, answer: Answer) -> Faults:
    result = Result(path, gate=OPEN_GATE)
    delimiter, rows = result.report["files"][0]["format"]["delimiter"], result.count + len(result.totals)
    if delimiter != answer["delimiter"]:
        yield f"the delimiter is {delimiter!r}, not {answer['delimiter']!r}"
    if rows != answer.get("data_rows", rows):
        yield f"{rows} rows are read, not {answer['data_rows']}"


class Suite(NamedTuple):
    #: The file of answers, beside the folder `files`.
    answers: str
    check: Callable[[Path, Answer], Faults]


FILE_SUITES = {
    "corpus": Suite("corpus/truth.jsonl", check_real_file),
    "budgets": Suite("budgets/truth.jsonl", check_budget),
    "totals": Suite("public/totals/truth.jsonl", check_totals),
    "tables": Suite("corpus/tables.jsonl", check_captioned_table),
    "long": Suite("corpus/long.jsonl", check_long_form),
    "headers": Suite("public/headers/truth.jsonl", check_bounds),
    "dialect": Suite("public/dialect/truth.jsonl", check_dialect),
}
SUITES = ("cases", *FILE_SUITES, "errors")


def checks_of(suite: str, data: Path) -> Iterator[tuple[str, Callable[[], Faults]]]:
    """The name and the check of each input."""
    if suite == "cases":
        for case in yaml.safe_load((data / "cases.yaml").read_text("utf-8")):
            yield case["name"], partial(check_case, case)
        return
    answers = data / FILE_SUITES[suite].answers
    for answer in map(json.loads, answers.read_text("utf-8").splitlines()):
        name = f"{answer['file']} {answer.get('caption') or ''}".strip()
        yield name, partial(FILE_SUITES[suite].check, answers.parent / "files" / answer["file"], answer)


def score(suite: str, data: Path, verbose: bool) -> dict[str, int]:
    counts = Counter(files=0, right=0, refused=0, wrong=0)
    for name, check in checks_of(suite, data):
        try:
            why = next(check(), None)
            verdict = "wrong" if why else "right"
        except canovix.Refused as refusal:
            verdict, why = "refused", str(refusal)
        except Exception as crash:
            verdict, why = "wrong", f"crashed with {crash!r}"
        counts.update(("files", verdict))
        if verbose and why:
            print(f"{verdict}: {name}: {why:.300}", file=sys.stderr)
    return dict(counts)


def score_findings(folder: Path) -> dict[str, float]:
    """How the cells that the findings flag in `dirty.csv` compare with those that differ from `clean.csv`."""
    dirty, clean = read_cells(folder / "dirty.csv"), read_cells(folder / "clean.csv")
    counted = {place for place, text in dirty.items() if place in clean and text.strip().lower() not in MISSING}
    errors = {place for place in counted if dirty[place] != clean[place]}
    flagged = flagged_cells(folder / "dirty.csv") & counted
    false_alarms = flagged_cells(folder / "clean.csv") & counted
    hits = len(flagged & errors)
    return {
        "precision": round(hits / len(flagged), 3) if flagged else 0.0,
        "recall": round(hits / len(errors), 3),
        "f1": round(2 * hits / (len(flagged) + len(errors)), 3),
        "flagged_in_clean_pct": round(100 * len(false_alarms) / len(counted), 2),
    }


def read_cells(path: Path) -> dict[tuple[int, int], str]:
    """Each cell below the header, by its row and column from 1."""
    with path.open(encoding="utf-8", newline="") as file:
        rows = list(enumerate(csv.reader(file), 1))[1:]
    return {(number, column): text for number, row in rows for column, text in enumerate(row, 1)}


def flagged_cells(path: Path) -> set[tuple[int, int]]:
    cells = canovix.detect(path).cells
    return set(zip(cells["_row"].to_pylist(), cells["position"].to_pylist(), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder of files and answers")
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(SUITES)}; by default all")
    parser.add_argument("-v", "--verbose", action="store_true", help="say why each input is not right")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(SUITES):
        parser.error(f"there is no suite {unknown.pop()!r}; the choices are {', '.join(SUITES)}")
    for suite in arguments.suites or SUITES:
        try:
            if suite == "errors":
                folders = sorted(filter(Path.is_dir, (arguments.data / "public/errors").iterdir()))
                figures: object = {folder.name: score_findings(folder) for folder in folders}
            else:
                figures = score(suite, arguments.data, arguments.verbose)
        except FileNotFoundError as missing:
            parser.error(f"the suite {suite} needs {missing.filename}")
        print(suite, json.dumps(figures), flush=True)


if __name__ == "__main__":
    main()
