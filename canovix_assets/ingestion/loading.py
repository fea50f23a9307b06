"""One attempt to load an edition: the pipeline, the gate's verdict, and the run that is then put on record."""

import hashlib
import secrets
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from canovix_assets.counts import RUN_COUNTS
from canovix_assets.digests import checksum_of
from canovix_assets.errors import CanovixError, Refused, Unavailable, describe_bug
from canovix_assets.ingestion.editions import Edition
from canovix_assets.ingestion.options import Options
from canovix_assets.ingestion.rules import Rules
from canovix_assets.normalize.periods import is_correction, period_key
from canovix_assets.pipeline.identity import versions
from canovix_assets.pipeline.job import PIPELINE_VERSION, Baseline, InputFile, Loaded, Surroundings
from canovix_assets.store import catalog, schema
from canovix_assets.store.entries import Part, Run, SourceFile
from canovix_assets.store.files import has_raw, move_in
from canovix_assets.store.home import Home


@dataclass(frozen=True)
class LoadPlan:
    edition: Edition
    partial: bool
    baseline: Baseline | None = None
    #: The gate's reasons that a person has already accepted for these same files.
    excused: Sequence[str] = ()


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
    try:
        with options.progress(f"Loading {run.dataset_id} {run.release}", sum(f.size for f in plan.edition.files)) as on:
            made = _judge(rules.home, run, plan, _load(rules, plan, folder, on), options.accept)
    except Refused as refusal:
        made = Attempt(plan.edition, replace(run, reason=str(refusal)), catalog.unmeasured_report([str(refusal)]))
    except OSError:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    shutil.rmtree(folder, ignore_errors=True)
    for left in (file["skipped"][-1] for file in made.report["files"] if file["skipped"] and not file["source_rows"]):
        options.note(f"{run.dataset_id}: skipped {left['name']}: {left['reason']}")
    run = replace(made.run, finished_at=schema.now())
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
    from canovix_assets.pipeline.load import load_table
    from canovix_assets.semantics.personal import mask_text

    home = rules.home
    files = [_input_file(home, file, is_fresh=plan.edition.syncing is not None) for file in plan.edition.files]
    folder.mkdir(parents=True, exist_ok=True)
    surroundings = Surroundings(rules.config_folder, rules.lookup, home.secret, plan.baseline, on_progress=on_progress)
    try:
        return load_table(files, rules.dataset, folder, surroundings)
    except Refused as refusal:
        raise Refused(mask_text(str(refusal), home.secret)) from None
    except (CanovixError, OSError, MemoryError):
        raise
    except Exception as bug:
        # One file that trips a bug must raise an alert, and must not keep other datasets from loading.
        # Its words may be any cell's.
        raise Unavailable(describe_bug(bug, may_quote=False)) from bug


def _input_file(home: Home, file: SourceFile, is_fresh: bool) -> InputFile:
    """Bytes that have lain on the disk are hashed again, so that decay is never loaded as data."""
    path = home.raw_path(file.checksum)
    if not has_raw(home, file.checksum, file.size) or not (is_fresh or checksum_of(path) == file.checksum):
        raise Unavailable(
            f"The archived copy of {file.name} ({path}) is missing or damaged. Restore it from a backup, or fetch "
            f"it again with `canovix ingest {file.dataset_id} --force`."
        )
    named = period_key(file.name), is_correction(file.name)
    return InputFile(path, file.name, file.id, file.checksum, file.fetched_at, *named)


def _judge(home: Home, run: Run, plan: LoadPlan, loaded: Loaded, accept: bool) -> Attempt:
    gate = loaded.report["gate"]
    accepted = not gate["passed"] and (accept or set(gate["reasons"]) <= set(plan.excused))
    is_published = gate["passed"] or accepted
    silver, quarantine = _keep(home, run, loaded.silver if is_published else [], loaded.quarantine)
    run = replace(
        run,
        status="published" if is_published else "failed",
        reason=" ".join(gate["reasons"]) or None,
        accepted=accepted,
        columns=[vars(column) for column in loaded.columns],
        silver=silver,
        quarantine=quarantine,
        **{count: loaded.report[count] for count in RUN_COUNTS},
    )
    warnings = ["The gate failed, and this load was published because it was accepted."] if accepted else []
    report = loaded.report | {"gate": gate | {"accepted": accepted}, "warnings": warnings + loaded.report["warnings"]}
    return Attempt(plan.edition, run, report, loaded.categories, loaded.readings)


def _keep(home: Home, run: Run, silver: list[Path], quarantine: list[Path]) -> tuple[list[Part], list[Part]]:
    parts = move_in(home.path, f"runs/{run.dataset_id}/{run.id}", [*silver, *quarantine])
    return parts[: len(silver)], parts[len(silver) :]


def _ingestion(rules: Rules, run: Run, edition: Edition) -> dict[str, Any]:
    first, *others = edition.files
    checksums = "".join(file.checksum for file in edition.files)
    return {
        "run_id": run.id,
        "release": run.release,
        **versions(rules.dataset),
        "checksum": hashlib.sha256(checksums.encode()).hexdigest() if others else first.checksum,
        "source_url": first.url,
        "fetched_at": max(file.fetched_at for file in edition.files).isoformat(),
        "normalized_at": run.finished_at.isoformat(),
        "partial": run.partial,
        "accepted": run.accepted,
    }
