"""What a message about a file may say to others: over HTTP, or in an alert.

Any message may quote a cell of a column that is not served. So one is passed on only if it is listed here as quoting
none. Of any other, no word is: its cause is told in the words below, or not at all.
"""

import re
from collections.abc import Mapping
from typing import Any

#: These are made from counts, the names of files and sheets, the config and the served columns.
_QUOTING_NOTHING = (
    r"No row would be served.*",
    r"([\d,]+ of |Rows that repeat the key |It has [\d,]+ rows, ).* The limit, max_\w+, is .*",
    r"The gate failed, and this load was published because it was accepted\.",
    r"The stated total of \w+ is [-\d,.]+, but the rows add up to [-\d,.]+",
    r"\w+ no longer has .*, which the release before had\.",
    r"It (is a copy of|holds another table than|holds the same rows as|is replaced by the later edition) .*",
    r"it is (empty|hidden|an extract: it repeats \d+ of its \d+ rows from another sheet)",
    r"it (holds no table|has no rows under its header|only repeats rows of another sheet)",
    r"it only holds the totals of the other sheets|its header differs from that of sheet .*",
    r"`format\.sheet` names another sheet|not the chosen member|a companion file",
)
_LACKS_COLUMN = r"([^:]+: )?The column \w+( \(.*?\))? is not in the header\."
_CAUSES = {
    "The archive holds no table": "The archive holds no table to load.",
    "an HTML page with no table": "It is a web page with no table.",
    r"Canovix reads tables in|^an? [\w ,]+$": "It is not a kind of file that holds a table.",
    "cut short": "It is damaged or cut short.",
    "protected by a password": "It is protected by a password.",
    "formulas without values": "It has formulas without values.",
    "mixes (encodings|UTF-8)": "It is damaged, or mixes encodings.",
    "quotes do not pair up|wrapped whole|one number or several": "Its fields cannot be told apart.",
    "The limit, max_|No row would be served": "It fails the quality gate.",
    "limit (of|is)|nested more than": "It is over a limit of size.",
    "one under another|side by side|starts another table": "It holds several tables.",
    "is a form, not a table": "It is a form, not a table.",
    "counts? (the same|some) things|subtotals|many totals": "Its totals cannot be told from its rows.",
    "cannot be told from data": "Its header cannot be told from its rows.",
    "has no (cells to read|header and no rows|sheets)": "It is empty.",
    "There is no sheet|`format` names row": "It lacks a sheet or a row that `format` names.",
    "hold different tables": "Its files hold different tables.",
    "would count those twice": "Its files hold mostly the same rows.",
    "in a file before it": "Its files give one column in different units.",
    "`canonical: locality`": "It needs the dataset of localities.",
}
_SEE_MORE = "`canovix quality` says more."


def told(message: str, report: Mapping[str, Any]) -> str:
    """One of the report's reasons or warnings, less all that is not known to be safe."""
    if re.fullmatch("|".join(_QUOTING_NOTHING), message):
        return message
    if lacking := re.match(_LACKS_COLUMN, message):
        return f"{lacking[0]} {_SEE_MORE}"
    name, left_out, reason = message.partition(" was left out. ")
    if left_out and any(file["name"] == name for file in report["files"]):
        return f"{name}{left_out}{told(reason, report)}"
    return told_refusal(message)


def is_about_undeclared(warning: str) -> bool:
    return bool(re.fullmatch(r"The column .* is not declared, so it is not served\.", warning))


def told_refusal(message: str) -> str:
    return f"{cause_of(message)} {_SEE_MORE}".lstrip()


def cause_of(message: str) -> str:
    """Empty for a message that is not known."""
    return next((cause for sign, cause in _CAUSES.items() if re.search(sign, message)), "")
