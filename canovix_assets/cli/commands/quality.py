"""`canovix quality`."""

from collections.abc import Mapping
from typing import Annotated, Any

import typer

from canovix_assets.cli.output import FormatOption, JsonFlag, OutputFormat, chosen, note, print_json, print_records, say
from canovix_assets.counts import ROW_COUNTS
from canovix_assets.phrases import counted

app = typer.Typer()


@app.command()
def quality(
    dataset_id: Annotated[str, typer.Argument(metavar="ID")],
    release: Annotated[str | None, typer.Option(help="The release to report on; by default the newest served.")] = None,
    latest: Annotated[bool, typer.Option("--latest", help="Report on the last load, even if it failed.")] = False,
    as_json: JsonFlag = False,
    form: FormatOption = None,
) -> None:
    """Show the quality report of the load that is served."""
    report, form = _report(dataset_id, release, latest), chosen(as_json, form)
    if form is OutputFormat.JSON:
        print_json(report)
    elif form is OutputFormat.CSV:
        print_records(_columns(report), form)
    else:
        _print_report(dataset_id, report)
        _print_runs_read(report)


def _report(dataset_id: str, key: str | None, latest: bool) -> dict[str, Any]:
    from canovix_assets.settings import Settings
    from canovix_assets.store import catalog
    from canovix_assets.store.home import Home

    home = Home.open(settings := Settings.from_environment())
    if not (stored := catalog.find_dataset(home, dataset_id)):
        from canovix_assets.config.loading import find_config

        find_config(settings.configs, dataset_id)
        return catalog.unmeasured_report()
    releases = [stored.release(key)] if key else stored.releases
    runs = sorted((release.latest for release in releases if release.latest), key=lambda run: run.sequence)
    if runs and latest:
        return catalog.report(home, runs[-1])
    for run in (run for run in runs if run.status != "published"):
        note(f"The last load of {run.release} is not served: {run.reason}")
        note(f"  See: canovix quality {dataset_id} --release {run.release} --latest")
    return catalog.served_report(home, dataset_id, key)


def _columns(report: Mapping[str, Any]) -> list[dict[str, object]]:
    counts = ("nulls", "completeness_pct", "cast_failed", "ambiguous_separator")
    return [{"column": name} | {key: found.get(key) for key in counts} for name, found in report["columns"].items()]


def _print_report(dataset_id: str, report: Mapping[str, Any]) -> None:
    ingestion, gate = report["ingestion"], report["gate"]
    if not ingestion:
        return say(f"{dataset_id}: not measured, because no such load is served.")
    verdict = "passed" if gate["passed"] else "failed"
    if gate.get("accepted"):
        verdict += ", but accepted"
    say(f"{dataset_id} {ingestion['release']}, run {ingestion['run_id']}\nGate: {verdict}")
    for line in [*gate["reasons"], *(f"Warning: {warning}" for warning in report["warnings"])]:
        say(f"  {line}")
    for patch in report.get("patches", ()):
        cells = counted(patch["cells"], "cell")
        say(f"  Patch {patch['patch']} changed {cells} of {patch['column']}: {patch['reason']}")
    for records in _sections(report) if report["measured"] else ():
        if records:
            say()
            print_records(records, OutputFormat.TABLE)
    return None


def _print_runs_read(report: Mapping[str, Any]) -> None:
    """For a model's build, list the runs that it was made from."""
    from canovix_assets.store import catalog
    from canovix_assets.store.home import Home

    if report["ingestion"] and not report["files"]:
        home = Home.open()
        for build in catalog.runs_by_id(home, [report["ingestion"]["run_id"]]):
            read = catalog.upstream_runs(home, build)
            say()
            print_records(
                [{"read": run.dataset_id, "release": run.release, "run": run.id} for run in read], OutputFormat.TABLE
            )


def _sections(report: Mapping[str, Any]) -> list[list[dict[str, Any]]]:
    """The tables of a report, each as its records."""
    totals = [
        {"control total": total["column"], "stated": total["stated"], "computed": total["computed"]}
        for total in report["control_totals"]
    ]
    files, left_out = [], []
    for file in report["files"]:
        files.append({"file": file["name"], "rows": file["source_rows"], "read as": _read_as(file)})
        left_out += [{"left out": skipped["name"], "because": skipped["reason"]} for skipped in file["skipped"]]
    return [
        [{name.replace("_", " "): report[name] for name in ROW_COUNTS}],
        _columns(report),
        [_misses(name, found) for name, found in report["columns"].items() if found.get("misses")],
        [{"reason": code, "rows": rows} for code, rows in report["reasons"].items()],
        totals,
        files,
        left_out,
    ]


def _misses(name: str, found: Mapping[str, Any]) -> dict[str, Any]:
    commonest = ", ".join(f"{miss['value']!r} ({miss['rows']:,})" for miss in found["misses"])
    return {"column": name, "unresolved": found.get("unresolved") or found["cast_failed"], "commonest": commonest}


def _read_as(file: Mapping[str, Any]) -> str:
    return ", ".join(f"{key} {value!r}" for key, value in file["format"].items() if value is not None)
