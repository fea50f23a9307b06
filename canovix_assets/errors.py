"""The faults that Canovix reports to its users. Anything else that is raised is a bug."""

import errno
import os
from collections.abc import Mapping, Sequence

from canovix_assets.problems import Problem, as_problem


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


_WAYS_OUT = {
    errno.ENOSPC: "Free some space (`canovix prune` may help) and run the command again.",
    errno.EDQUOT: "Free some space (`canovix prune` may help) and run the command again.",
    errno.EROFS: "Run the command where it can write, or point CANOVIX_HOME elsewhere.",
    errno.EACCES: "Check who owns it, or point CANOVIX_HOME elsewhere.",
}


def describe_fault(fault: Exception) -> str:
    if isinstance(fault, CanovixError):
        return str(fault)
    return describe_system_fault(fault) if isinstance(fault, OSError | MemoryError) else describe_bug(fault)


def describe_bug(bug: Exception, *, may_quote: bool = True) -> str:
    """A message for a fault that nothing expected. With CANOVIX_DEBUG set, the fault itself is raised instead."""
    if os.environ.get("CANOVIX_DEBUG"):
        raise bug
    words = f": {str(bug)[:300]}" if may_quote else ""
    return (
        f"Canovix met a fault of its own ({type(bug).__name__}{words}). "
        "Run the command again with CANOVIX_DEBUG=1, and report what it prints."
    )


def describe_system_fault(fault: OSError | MemoryError) -> str:
    """A message for a fault of the machine, such as a full disk."""
    if isinstance(fault, MemoryError):
        return "The machine ran out of memory. Close other work and run the command again."
    place = f"{fault.filename2 or fault.filename}: " if fault.filename else ""
    return f"{place}{fault.strerror or fault}. {_WAYS_OUT.get(fault.errno or 0, '')}".strip()
