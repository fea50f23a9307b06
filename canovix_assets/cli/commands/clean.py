"""`canovix clean`"""

import os
import shlex
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from canovix_assets.cli import output
from canovix_assets.cli.hints import with_hints
from canovix_assets.cli.output import FormatOption, JsonFlag, OutputFormat, note
from canovix_assets.errors import ConfigError, Refused

if TYPE_CHECKING:
    import pyarrow as pa

    from canovix_assets.pipeline.job import Loaded

app = typer.Typer()

#: The codes of the refusals that ask for a `format` key, without offering its value.
_MENDED_BY_FORMAT = {
    "bad_byte",
    "counted_over",
    "different_tables",
    "fits_but_left_out",
    "no_such_records",
    "no_such_table",
    "no_table_in_archive",
    "one_number_or_several",
    "revised_amounts",
    "row_past_end",
    "same_rows",
    "same_things",
    "several_record_lists",
    "snapshots",
    "tables_of_different_shapes",
    "tables_on_the_same_rows",
    "unpaired_quotes",
}


@app.command()
@with_hints
def clean(
    file: Annotated[
        str, typer.Argument(metavar="FILE|URL", help="CSV, XLSX, XLS, ODS or HTML, zipped or not. - is standard input.")
    ],
    hints: dict[str, Any],
    out: Annotated[Path | None, typer.Option("--out", "-o", help="Write a .parquet, .csv or .xlsx file.")] = None,
    quarantine: Annotated[Path | None, typer.Option(help="Write the rows that were left out to such a file.")] = None,
    report: Annotated[Path | None, typer.Option(help="Write the quality report to this JSON file.")] = None,
    accept: Annotated[bool, typer.Option("--accept", help="Give the good rows however many are bad.")] = False,
    every: Annotated[bool, typer.Option("--all", help="Write every table, to the folder or .xlsx of --out.")] = False,
    long: Annotated[bool, typer.Option("--long", help="Turn columns of periods or ages into rows.")] = False,
    as_json: JsonFlag = False,
    form: FormatOption = None,
) -> None:
    """Turn one file into a clean table, with no config and no state. Prints CSV, and a summary on stderr."""
    from canovix_assets.cli.summary import summary
    from canovix_assets.exports.writers import format_of, write_file

    if every:
        if not out or quarantine or report or "table" in hints:
            raise ConfigError("--all needs --out FOLDER|FILE.xlsx, and takes no --table, --quarantine or --report.")
        _check_distinct([Path(file), out])
        return _clean_all(file, _config(hints, accept, long), out, form)
    for target in filter(None, (out, quarantine)):
        format_of(target)
    _check_distinct([Path(file), *filter(None, (out, quarantine, report))])
    with _cleaning(file, _config(hints, accept, long)) as loaded:
        rows = _reader(loaded.silver, [column.name for column in loaded.columns])
        if out:
            write_file(rows, out)
        if quarantine:
            write_file(_reader(loaded.quarantine, ["_sheet", "_row", "reason_codes", "raw_payload", "why"]), quarantine)
        if report:
            report.write_text(output.as_json(loaded.report) + "\n", "utf-8")
        try:
            if not out:
                _print(rows, output.chosen(as_json, form or OutputFormat.CSV))
        finally:  # `| head` closes the pipe, and its user still wants the summary.
            note(summary(loaded))


def _config(hints: dict[str, Any], accept: bool, long: bool) -> dict[str, Any]:
    from canovix_assets.onboarding.options import OPEN_GATE

    return {"format": hints, "gate": OPEN_GATE if accept else None, "unpivot": "auto" if long else None}


def _clean_all(file: str, config: dict[str, Any], out: Path, form: OutputFormat | None) -> None:
    """Write each table that can be loaded, with a list of them. Any that is refused is named, and fails the command."""
    from canovix_assets.exports.collection import Item, write_collection
    from canovix_assets.pipeline.listing import cleaning_all

    if out.suffix.lower() in (".csv", ".parquet") or form not in (None, OutputFormat.CSV):
        raise ConfigError("--all writes CSV files into a folder, or sheets into one .xlsx. Give --out one of those.")
    with on_disk(file) as path, cleaning_all(path, config) as results:
        items, refusals = [], []
        for table, loaded in results:
            if isinstance(loaded, Refused):
                refusals.append(f"Table {table.number} was not written: {loaded}")
                continue
            rows = _reader(loaded.silver, [column.name for column in loaded.columns])
            units = ", ".join(dict.fromkeys(column.unit for column in loaded.columns if column.unit))
            items.append(Item(table.number, table.caption or table.sheet, table.title, table.sheet, units, rows))
        names = write_collection(items, out) if items else []
    for name in names:
        note(f"Wrote {name}")
    if refusals:
        raise Refused("\n".join(refusals))


def _check_distinct(paths: Sequence[Path]) -> None:
    resolved = [path.resolve() for path in paths]
    if repeated := next((path for path in resolved if resolved.count(path) > 1), None):
        raise ConfigError(f"{repeated} would be written over. Give each output a name of its own.")


@contextmanager
def _cleaning(file: str, config: dict[str, Any]) -> Iterator["Loaded"]:
    from canovix_assets.cli.output import progress_bar
    from canovix_assets.pipeline.clean import cleaning, spec_of
    from canovix_assets.pipeline.job import Surroundings

    spec = spec_of(config)
    with ExitStack() as stack:
        path = stack.enter_context(on_disk(file))
        try:
            with progress_bar(f"Cleaning {path.name}", path.stat().st_size) as advance:
                loaded = stack.enter_context(cleaning(path, spec, Surroundings(on_progress=advance)))
        except Refused as refusal:
            raise Refused("\n".join([str(refusal), *_ways_out(file, refusal)])) from None
        yield loaded


@contextmanager
def on_disk(file: str) -> Iterator[Path]:
    """A file is read more than once, which a pipe or a download cannot be."""
    from canovix_assets.pipeline.clean import file_at

    if os.path.isfile(file):  # noqa: PTH113 (`Path.is_file` raises for a name that is too long)
        yield file_at(file)
        return
    from canovix_assets.settings import Settings
    from canovix_assets.sources.listing import is_url, offered_file

    with tempfile.TemporaryDirectory(prefix="canovix-") as name:
        folder = Path(name)
        if is_url(file):
            from canovix_assets.sources.fetching import fetch_by_name

            yield fetch_by_name(offered_file(file), folder, replace(Settings.from_environment(), home=folder / ".home"))
        elif file == "-" or Path(file).is_fifo():
            with (
                sys.stdin.buffer if file == "-" else Path(file).open("rb") as pipe,
                (folder / "input").open("wb") as copy,
            ):
                shutil.copyfileobj(pipe, copy)
            yield folder / "input"
        else:
            yield file_at(file)


def _ways_out(file: str, refusal: Refused) -> Iterator[str]:
    from canovix_assets.onboarding.options import as_options

    if refusal.formats:
        yield f"\nAs a command: {shlex.join(['canovix', 'clean', file, *as_options(refusal.formats[0])])}"
        if refusal.formats[1:]:
            if "records" not in refusal.formats[0]:  # `--all` takes the tables of one kind of record.
                yield f"For every table: {shlex.join(['canovix', 'clean', file, '--all', '-o', 'tables'])}"
            yield f"For a config of each: {shlex.join(['canovix', 'scaffold', file])}"
    elif refusal.report and refusal.report["rows_served"]:
        yield "--accept gives the good rows all the same, and --quarantine FILE.csv then shows the others."
    elif any(part.code in _MENDED_BY_FORMAT for part in refusal.problem.walk()):
        yield "Each `format` key is an option here, such as --header-row 3: see `canovix clean --help`."


def _reader(parts: Sequence[Path], names: list[str]) -> "pa.RecordBatchReader":
    import pyarrow as pa
    import pyarrow.parquet as pq

    schema = pq.read_schema(parts[0])
    batches = (batch for part in parts for batch in pq.ParquetFile(part).iter_batches(columns=names))
    return pa.RecordBatchReader.from_batches(pa.schema(map(schema.field, names)), batches)


def _print(rows: "pa.RecordBatchReader", form: OutputFormat) -> None:
    from canovix_assets.exports.writers import stream

    if form is OutputFormat.CSV:
        sys.stdout.buffer.writelines(stream(rows, "csv"))
    else:
        values = (row for batch in rows for row in zip(*batch.to_pydict().values(), strict=True))
        output.print_rows(rows.schema.names, values, form)
    sys.stdout.flush()
