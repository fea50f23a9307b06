"""`canovix ingest`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from canovix_assets.cli.output import (
    FormatOption,
    JsonFlag,
    OutputFormat,
    chosen,
    note,
    print_records,
    progress_bar,
    say,
)
from canovix_assets.counts import RUN_COUNTS
from canovix_assets.errors import ConfigError
from canovix_assets.phrases import counted, some

if TYPE_CHECKING:
    from canovix_assets.config.dataset import Dataset
    from canovix_assets.ingestion.options import Options, Outcome
    from canovix_assets.settings import Settings

app = typer.Typer()


@app.command()
def ingest(
    ids: Annotated[list[str] | None, typer.Argument(metavar="[ID]...", show_default=False)] = None,
    every: Annotated[bool, typer.Option("--all", help="Every dataset that has a config.")] = False,
    file: Annotated[str | None, typer.Option(help="A path or URL that replaces the release's files.")] = None,
    release: Annotated[str | None, typer.Option(help="Only this release, such as 2024-03.")] = None,
    partial: Annotated[bool, typer.Option("--partial", help="The release is known to lack rows.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Fetch and load even if nothing has changed.")] = False,
    accept: Annotated[bool, typer.Option("--accept", help="Publish even if the gate fails.")] = False,
    backfill: Annotated[bool, typer.Option("--backfill", help="Load older releases despite backfill: false.")] = False,
    show_skipped: Annotated[bool, typer.Option("--show-skipped", help="Name every skipped file.")] = False,
    no_findings: Annotated[bool, typer.Option("--no-findings", help="Leave the search for errors for later.")] = False,
    as_json: JsonFlag = False,
    form: FormatOption = None,
) -> None:
    """Load what is new or changed."""
    if every == bool(ids):
        raise ConfigError("Name the datasets to load, or give --all. `canovix list` shows them.")
    if file and len(ids or ()) != 1:
        raise ConfigError("--file belongs to one dataset: canovix ingest ID --file FILE")
    from canovix_assets.ingestion.head_start import head_start
    from canovix_assets.ingestion.options import Options
    from canovix_assets.settings import Settings
    from canovix_assets.tuning import reuse_freed_memory

    reuse_freed_memory()
    settings = Settings.from_environment()
    datasets, faults = _chosen_configs(settings, ids)
    is_partial = partial if partial or release or file else None
    with head_start(settings.home, None if every or file or release else datasets[0]) as copies:
        options = Options(
            release,
            file,
            is_partial,
            force,
            accept,
            backfill=backfill,
            show_skipped=show_skipped,
            copies=copies,
            progress=progress_bar,
            note=note,
        )
        skipped_steps = ["findings"] if no_findings else []
        all_ok = _ingest_all(settings, datasets, every, options, chosen(as_json, form), faults, skipped_steps)
    if faults:
        raise ConfigError("\n".join(map(str, faults)))
    raise typer.Exit(0 if all_ok else 1)


def _chosen_configs(settings: "Settings", ids: Sequence[str] | None) -> tuple[list["Dataset"], list[ConfigError]]:
    from canovix_assets.config.loading import find_config, load_configs

    if ids:
        datasets, faults = [find_config(settings.configs, name) for name in dict.fromkeys(ids)], []
    else:
        configs = load_configs(settings.configs)
        datasets, faults = list(configs.datasets.values()), list(configs.broken.values())
    if not datasets and not faults:
        raise ConfigError(f"There are no configs in {settings.configs}. `canovix init` lays out a project with some.")
    return datasets, faults


def _ingest_all(
    settings: "Settings",
    datasets: Sequence["Dataset"],
    every: bool,
    options: "Options",
    form: OutputFormat,
    faults: list[ConfigError],
    skipped_steps: Sequence[str],
) -> bool:
    from canovix_assets.alerts.delivery import deliver
    from canovix_assets.ingestion.dependencies import upstream_first
    from canovix_assets.ingestion.ingest import ingest as ingest_dataset
    from canovix_assets.onboarding.queue import dequeue_loaded
    from canovix_assets.steps import rebuild_models, run_steps
    from canovix_assets.store import catalog, warehouse
    from canovix_assets.store.home import Home

    home, outcomes = Home.open(settings), []

    def report(made: list["Outcome"]) -> None:
        outcomes.extend(made)
        print_outcomes(made, form)

    removed = catalog.removed(home) if every else set()
    ordered = upstream_first(dataset for dataset in datasets if dataset.id not in removed)
    with warehouse.batched(home):
        for dataset in ordered:
            try:
                report(ingest_dataset(home, dataset, options, settings))
            except ConfigError as fault:
                faults.append(fault)
            else:
                report(run_steps(home, dataset.id, skipped=skipped_steps))
                dequeue_loaded(home, settings, dataset.id)
        if not every:
            report(rebuild_models(home, [dataset.id for dataset in ordered], options, settings))
        deliver(home, settings)
    print_summary(outcomes, form)
    return all(outcome.ok for outcome in outcomes)


def print_summary(outcomes: Sequence["Outcome"], form: OutputFormat) -> None:
    """For JSON and CSV, print every outcome as one record. A person has had a line for each already."""
    if form is not OutputFormat.TABLE:
        print_records([_record(outcome) for outcome in outcomes], form)


def print_outcomes(outcomes: Sequence["Outcome"], form: OutputFormat) -> None:
    """Print a line for each outcome of one dataset. Failures go to stderr in every format."""
    unchanged = [outcome for outcome in outcomes if outcome.status == "unchanged"]
    if form is OutputFormat.TABLE and len(unchanged) > 1:
        say(f"{unchanged[0].dataset_id}: {len(unchanged)} releases unchanged")
    for outcome in outcomes:
        if not outcome.ok:
            note(_line(outcome))
        elif form is OutputFormat.TABLE and (outcome.status == "published" or len(unchanged) == 1):
            say(_line(outcome))


def _line(outcome: "Outcome") -> str:
    name, run = f"{outcome.dataset_id} {outcome.release or ''}".strip(), outcome.run
    if outcome.status == "published" and run:
        served = counted(run.rows_served or 0, "row")
        counts = f"{served} served, {run.rows_rejected:,} rejected, {run.rows_set_aside:,} set aside"
        if failed := outcome.cast_failed:
            counts += f", {counted(sum(failed.values()), 'value')} unreadable and NULL ({some(list(failed), 3)})"
        line = f"{name}: published. {counts}."
        if run.accepted:
            return f"{line} Accepted despite the gate: {run.reason}"
        return line + "".join(f"\n  Warning: {problem}" for problem in outcome.warnings)
    if outcome.status == "failed":
        return (
            f"{name}: failed the gate, so it is not served. {outcome.reason}\n"
            f"  See `canovix quality {outcome.dataset_id} --release {outcome.release} --latest` and the table "
            f"quarantine.{outcome.dataset_id}; --accept publishes it anyway."
        )
    return f"{name}: {outcome.status}. {outcome.reason or ''}".strip()


def _record(outcome: "Outcome") -> dict[str, object]:
    run = outcome.run
    facts = {"dataset": outcome.dataset_id, "release": outcome.release, "status": outcome.status}
    counts = {name: getattr(run, name, None) for name in RUN_COUNTS}
    return {
        **facts,
        "run_id": run and run.id,
        **counts,
        "cast_failed": sum(outcome.cast_failed.values()),
        "reason": outcome.reason,
    }
