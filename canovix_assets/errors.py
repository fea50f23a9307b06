"""The faults that Canovix reports to its users. Anything else that is raised is a bug."""

from collections.abc import Mapping, Sequence


class CanovixError(Exception):
    """A fault whose message names its cause."""

    exit_code = 1


class Refused(CanovixError):
    """The input cannot become a right table. Trying again will not help."""

    def __init__(
        self,
        reason: str,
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
