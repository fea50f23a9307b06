"""What has changed in a table's categories since the release before."""

from collections.abc import Mapping, Sequence

from canovix_assets.normalize.names import fold


def vanished_categories(before: Mapping[str, Sequence[str]], now: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
    vanished = {}
    for column in before.keys() & now.keys():
        spellings = {_letters(value) for value in now[column]}
        gone = [value for value in before[column] if _letters(value) not in spellings]
        arrived = spellings - {_letters(value) for value in before[column]}
        # Where as many values came as went, they were renamed, or the column is a period that moves on.
        if len(gone) > len(arrived):
            vanished[column] = gone
    return dict(sorted(vanished.items()))


def _letters(value: str) -> str:
    return "".join(filter(str.isalnum, fold(value)))
