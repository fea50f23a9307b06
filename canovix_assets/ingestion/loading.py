"""One attempt to load an edition: the pipeline, the gate's verdict, and the run that is then put on record."""

import hashlib
import logging
import os
import secrets
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from canovix_assets.digests import checksum_of
from canovix_assets.errors import Bug, CanovixError, Refused, Unavailable, problem_of
from canovix_assets.ingestion.conventions import Proofs
from canovix_assets.ingestion.editions import Edition
from canovix_assets.ingestion.expectations import Measured, compared_report
from canovix_assets.ingestion.options import Options
from canovix_assets.ingestion.rules import Rules
from canovix_assets.pipeline.identity import versions
from canovix_assets.pipeline.job import PIPELINE_VERSION, Baseline, InputFile, Loaded, Surroundings
from canovix_assets.problems import WITHIN, Problem, ProblemKind
from canovix_assets.report import stored_rows
from canovix_assets.report_problems import gate_problems, warning_problems, with_gate_problems, with_warnings
from canovix_assets.store import catalog, schema
from canovix_assets.store.entries import Part, Run, SourceFile
from canovix_assets.store.files import has_raw, move_in
from canovix_assets.store.home import Home

log = logging.getLogger(__name__)

ACCEPTED = ProblemKind("accepted", "The gate failed, and this load was published because it was accepted.")
DAMAGED_ARCHIVE = ProblemKind(
    "damaged_archive",
    "The archived copy of {name} ({path}) is missing or damaged. Restore it from a backup, or fetch it again with "
    "`canovix ingest {dataset} --force`.",
    public="The archived copy of {name} is missing or damaged.",
)


@dataclass(frozen=True)
class LoadPlan:
    edition: Edition
    partial: bool
    baseline: Baseline | None = None
    #: The run of these same files that a person has accepted, if there is one.
    accepted: Run | None = None
    #: What the built-in expectations compare with: the complete release before, and the periods missing since.
    previous: Measured | None = None
    missing_periods: Sequence[str] = ()
    #: What the dataset's other releases prove about how its columns are written.
    elsewhere: Proofs = field(default_factory=dict)


@dataclass(frozen=True)
class Attempt:
    edition: Edition
    #: Its parts are in the home, and its `sequence` is still to be given.
    run: Run
    report: dict[str, Any]
    categories: dict[str, list[str]] = field(default_factory=dict)
    readings: dict[str, Any] = field(default_factory=dict)

    @property
    def passed(self) -> bool:
        return self.run.status == "published"


def attempt_load(rules: Rules, plan: LoadPlan, options: Options) -> Attempt:
    """Run the pipeline and the gate on an edition. The parts are then in the home, but nothing is published."""
    run = _begin(rules, plan, options)
    # Named by the identity, so that a load that was killed finds its finished files again.
    folder = rules.home.work_folder(run.dataset_id) / run.identity
    if options.force:
        shutil.rmtree(folder, ignore_errors=True)
    size = sum(file.size for file in plan.edition.files)
    try:
        with options.progress(f"Loading {run.dataset_id} {run.release}", size) as advance:
            loaded = _load(rules, plan, folder, advance)
        made = _judge(rules.home, run, plan, loaded, options.accept)
        this = Measured(made.run, made.report, made.categories)
        made = replace(
            made, report=compared_report(rules.home, rules.dataset, this, plan.previous, plan.missing_periods)
        )
    except Refused as refusal:
        report = with_gate_problems(catalog.unmeasured_report([str(refusal)]), [refusal.problem])
        made = Attempt(plan.edition, replace(run, reason=str(refusal)), report)
    except OSError:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    shutil.rmtree(folder, ignore_errors=True)
    for file in made.report["files"]:
        if file["skipped"] and not file["source_rows"]:
            left_out = file["skipped"][-1]
            options.note(f"{run.dataset_id}: skipped {left_out['name']}: {left_out['reason']}")
    identity = rules.identity(plan.edition, plan.partial, made.run.columns)
    run = replace(made.run, identity=identity, finished_at=schema.now())
    log.info("%s %s: run %s is %s", run.dataset_id, run.release, run.id, run.status)
    return replace(made, run=run, report={**made.report, "ingestion": _ingestion(rules, run, plan.edition)})


def discard(home: Home, run: Run) -> None:
    """Delete the parts of a run that is not on record."""
    for folder in {path.parent for path in home.paths([*run.silver, *run.quarantine])}:
        shutil.rmtree(folder, ignore_errors=True)


def _begin(rules: Rules, plan: LoadPlan, options: Options) -> Run:
    now = schema.now()
    return Run(
        id=f"{now:%Y%m%dT%H%M%S}-{secrets.token_hex(4)}",
        dataset_id=rules.dataset.id,
        release=plan.edition.release,
        status="refused",
        identity=rules.identity(plan.edition, plan.partial),
        rules=rules.fingerprint,
        partial=plan.partial,
        origin=options.origin,
        pipeline_version=PIPELINE_VERSION,
        started_at=now,
        finished_at=now,
        file_ids=plan.edition.file_ids,
    )


def _load(rules: Rules, plan: LoadPlan, folder: Path, on_progress: Callable[[int], None]) -> Loaded:
    folder.mkdir(parents=True, exist_ok=True)
    try:
        if rules.dataset.is_model:
            from canovix_assets.ingestion.models import build_model

            return build_model(rules, folder, plan.baseline)
        return _load_files(rules, plan, folder, on_progress)
    except (CanovixError, OSError, MemoryError):
        raise
    except Exception as bug:
        if os.environ.get("CANOVIX_DEBUG"):
            raise
        # One file that trips a bug must raise an alert, and must not keep other datasets from loading.
        # The bug's message is left out, since it may quote any cell.
        raise Bug(problem_of(bug, may_quote=False)) from bug


def _load_files(rules: Rules, plan: LoadPlan, folder: Path, on_progress: Callable[[int], None]) -> Loaded:
    from canovix_assets.pipeline.load import load_table
    from canovix_assets.semantics.personal import mask_text

    home = rules.home
    files = [_input_file(home, file, is_fresh=plan.edition.syncing is not None) for file in plan.edition.files]
    files = [replace(file, elsewhere=plan.elsewhere) for file in files]
    surroundings = Surroundings(
        rules.config_folder, rules.lookup, home.secret, plan.baseline, plan.edition.release, on_progress=on_progress
    )
    try:
        return load_table(files, rules.dataset, folder, surroundings)
    except Refused as refusal:
        raise Refused(refusal.problem.masked(lambda text: mask_text(text, home.secret))) from None


def _input_file(home: Home, file: SourceFile, is_fresh: bool) -> InputFile:
    """Bytes that have lain on the disk are hashed again, so that decay is never loaded as data."""
    path = home.raw_path(file.checksum)
    if not has_raw(home, file.checksum, file.size) or not (is_fresh or checksum_of(path) == file.checksum):
        raise Unavailable(DAMAGED_ARCHIVE(name=file.name, dataset=file.dataset_id, cells={"path": path}))
    return InputFile(path, file.name, file.id, file.checksum, file.fetched_at, title=file.title)


def _judge(home: Home, run: Run, plan: LoadPlan, loaded: Loaded, accept: bool) -> Attempt:
    gate = loaded.report["gate"]
    failures = sorted({_acceptance_key(problem) for problem in gate_problems(loaded.report)})
    accepted = not gate["passed"] and (accept or _was_accepted(plan.accepted, failures, loaded.report))
    is_published = gate["passed"] or accepted
    silver, quarantine = _keep(home, run, loaded.silver if is_published else [], loaded.quarantine)
    run = replace(
        run,
        status="published" if is_published else "failed",
        reason=" ".join(gate["reasons"]) or None,
        accepted=accepted,
        accepted_problems=failures if accepted else [],
        columns=[vars(column) for column in loaded.columns],
        silver=silver,
        quarantine=quarantine,
        source_rows=loaded.report["source_rows"],
        **stored_rows(loaded.report),
    )
    report = loaded.report | {"gate": gate | {"accepted": accepted}}
    if accepted:
        report = with_warnings(report, [ACCEPTED(), *warning_problems(report)])
    return Attempt(plan.edition, run, report, loaded.categories, loaded.readings)


def _acceptance_key(problem: Problem) -> str:
    """A gate's problem as its code and its column or rule, without the figures and limits that its sentence quotes."""
    cause = next(part for part in problem.walk() if part.code != WITHIN.code)
    return f"{cause.code} {cause.column or cause.figures.get('rule', '')}".strip()


def _was_accepted(earlier: Run | None, failures: list[str], report: dict[str, Any]) -> bool:
    """Whether a person has accepted these failures before, in a load that rejected at least as many rows."""
    if earlier is None or report["rows_rejected"] > (earlier.rows_rejected or 0):
        return False
    return set(failures) <= set(earlier.accepted_problems)


def _keep(home: Home, run: Run, silver: list[Path], quarantine: list[Path]) -> tuple[list[Part], list[Part]]:
    parts = move_in(home.path, f"runs/{run.dataset_id}/{run.id}", [*silver, *quarantine])
    return parts[: len(silver)], parts[len(silver) :]


def _ingestion(rules: Rules, run: Run, edition: Edition) -> dict[str, Any]:
    """The part of the report that says which run this is, and where its files came from."""
    from canovix_assets.semantics.personal import redact_address

    checksums = "".join(file.checksum for file in edition.files)
    if len(edition.files) > 1:
        checksums = hashlib.sha256(checksums.encode()).hexdigest()
    fetched_at = max((file.fetched_at for file in edition.files), default=run.started_at)
    return {
        "run_id": run.id,
        "release": run.release,
        **versions(rules.dataset),
        "checksum": checksums or None,
        "source_url": redact_address(edition.files[0].url) if edition.files else None,
        "fetched_at": fetched_at.isoformat(),
        "normalized_at": run.finished_at.isoformat(),
        "partial": run.partial,
        "accepted": run.accepted,
    }
