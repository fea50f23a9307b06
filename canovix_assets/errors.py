"""The faults that Canovix reports to its users. Anything else that is raised is a bug."""

import errno
import os
from collections.abc import Mapping, Sequence

from canovix_assets.problems import Problem, ProblemKind, as_problem


class CanovixError(Exception):
    """A fault whose message names its cause."""

    exit_code = 1

    def __init__(self, reason: Problem | str = "") -> None:
        super().__init__(str(reason))
        #: The cause as a value. A plain sentence becomes a problem that only the operator may see.
        self.problem = as_problem(reason)


class Refused(CanovixError):
    """The input cannot become a right table. Trying again will not help."""

    def __init__(
        self,
        reason: Problem | str,
        *,
        formats: Sequence[Mapping[str, object]] = (),
        report: Mapping[str, object] | None = None,
    ) -> None:
        super().__init__(reason)
        #: The `format:` keys that would load each table that was seen, where there are any.
        self.formats = list(formats)
        #: The quality report, when it was the gate that refused.
        self.report = report


class Unavailable(CanovixError):
    """Something that the work needs is out of reach for now. Trying again may help."""


class ConfigError(CanovixError):
    """A config, a setting or an argument is wrong."""

    exit_code = 2


class Bug(CanovixError):
    """A fault of Canovix's own, caught so that other datasets still load. Neither the file nor waiting will mend it."""


BUG = ProblemKind(
    "bug",
    "Canovix met a fault of its own ({exception}{detail}). "
    "Run the command again with CANOVIX_DEBUG=1, and report what it prints.",
    public="Canovix met a fault of its own ({exception}).",
)
OUT_OF_MEMORY = ProblemKind(
    "out_of_memory", "The machine ran out of memory. Close other work and run the command again."
)
DISK_FULL = ProblemKind(
    "disk_full",
    "{cause}. Free some space (`canovix prune` may help) and run the command again.",
    public="The server's disk is full.",
)
READ_ONLY = ProblemKind(
    "read_only",
    "{cause}. Run the command where it can write, or point CANOVIX_HOME elsewhere.",
    public="The server's disk is read-only.",
)
NO_PERMISSION = ProblemKind(
    "no_permission",
    "{cause}. Check who owns it, or point CANOVIX_HOME elsewhere.",
    public="Canovix may not open one of its own files.",
)
SYSTEM_FAULT = ProblemKind("system_fault", "{cause}.", public="The server could not read or write a file.")
_BY_ERRNO = {errno.ENOSPC: DISK_FULL, errno.EDQUOT: DISK_FULL, errno.EROFS: READ_ONLY, errno.EACCES: NO_PERMISSION}


def problem_of(fault: BaseException, *, may_quote: bool = True) -> Problem:
    """Any exception as a problem: its own, a fault of the machine such as a full disk, or else a bug.

    Without `may_quote`, a bug's message is left out even for the operator, since it may hold a personal number.
    """
    if isinstance(fault, CanovixError):
        return fault.problem
    if isinstance(fault, MemoryError):
        return OUT_OF_MEMORY()
    if isinstance(fault, OSError):
        place = f"{fault.filename2 or fault.filename}: " if fault.filename else ""
        kind = _BY_ERRNO.get(fault.errno or 0, SYSTEM_FAULT)
        return kind(cells={"cause": f"{place}{fault.strerror or fault}"})
    detail = f": {str(fault)[:300]}" if may_quote else ""
    return BUG(exception=type(fault).__name__, cells={"detail": detail})


def disk_fault(fault: Exception, place: os.PathLike[str]) -> OSError | None:
    """DuckDB's error as any other write would raise it, if it was the disk that refused.

    DuckDB keeps no error number, but quotes the system's words for it among its own.
    """
    for number in (errno.ENOSPC, errno.EDQUOT, errno.EROFS):
        if os.strerror(number) in str(fault):
            return OSError(number, os.strerror(number), os.fspath(place))
    return None


def as_bug(fault: Exception, *, may_quote: bool = True) -> Bug:
    """The error to raise for a fault that nothing expected. With CANOVIX_DEBUG set, the fault itself is raised."""
    if os.environ.get("CANOVIX_DEBUG"):
        raise fault
    return Bug(problem_of(fault, may_quote=may_quote))


def describe_fault(fault: Exception) -> str:
    """The operator's message for any exception."""
    if isinstance(fault, CanovixError | OSError | MemoryError):
        return str(problem_of(fault))
    return str(as_bug(fault))


def describe_bug(bug: Exception, *, may_quote: bool = True) -> str:
    return str(as_bug(bug, may_quote=may_quote))


def describe_system_fault(fault: OSError | MemoryError) -> str:
    return str(problem_of(fault))
