"""Checks on the forest that the search has picked. One that has a second plausible reading fails the gate."""

from itertools import pairwise

from canovix_assets.layout.totals import weights
from canovix_assets.layout.totals.arithmetic import Amounts
from canovix_assets.layout.totals.forest import Forest, Relation
from canovix_assets.layout.totals.signs import Hints


def could_be_chance(forest: Forest, on_top: set[int], amounts: Amounts, hints: Hints) -> bool:
    """Whether a flat list could show this tree, whatever its evidence adds up to.

    That is so when neither words nor an outline say that it is a tree, and it rests on repeated rows, or on counts of
    1, 2 and 3, which add up everywhere. `on_top` holds the rows that lie under no other.
    """
    is_outlined = any(sign.is_trusted for sign in hints.signs) or bool(hints.stated_parts)
    if is_outlined or any(hints.is_called[total] for total in forest.spans):
        return False
    has_strays = any(row not in forest.spans and not amounts.is_zero[row] for row in on_top)
    is_slight = has_strays or len(forest.groups) <= weights.FEW_SUMS
    return (is_slight and amounts.are_tiny()) or _rests_on_repeated_rows(forest, on_top, hints)


def _rests_on_repeated_rows(forest: Forest, on_top: set[int], hints: Hints) -> bool:
    """Whether the tree is rows that equal their neighbours, with no more than a weak sum or two among them."""
    sums = [group for group in forest.groups if len(group.parts) > 1]
    if len(sums) == len(forest.groups) or len(sums) > weights.FEW_SUMS:
        return False
    if sum(group.bits for group in sums) >= weights.BEYOND_CHANCE:
        return False
    # One firm sign settles it, if it sets off every total. Beside a true sum, the totals on top are enough.
    groups = [group for group in forest.groups if group.parent in on_top or not sums]
    return not any(
        all(sign.depth[group.parent] < sign.depth[group.parts[0]] for group in groups)
        for sign in hints.signs
        if sign.bits >= weights.LAYOUT
    )


def misadded_by_repeats(forest: Forest, amounts: Amounts) -> list[int]:
    """The misadded totals whose parts come to too much, and of which two neighbours are equal.

    The first of the two may be the total of the second. The publisher's sum is then right, and ours is not.
    """
    return [
        group.parent
        for group in forest.groups
        if group.relation is Relation.MISADDED
        and amounts.ratio(group.parent, list(group.parts)) > 1
        and any(amounts.are_equal(*pair) for pair in pairwise(group.parts))
    ]
