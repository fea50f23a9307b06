"""Checks on the forest that the search has picked. One that has a second plausible reading fails the gate."""

from itertools import pairwise

from canovix_assets.layout.totals import weights
from canovix_assets.layout.totals.arithmetic import Amounts
from canovix_assets.layout.totals.forest import Forest, Group, Relation
from canovix_assets.layout.totals.signs import Hints


def could_be_chance(forest: Forest, on_top: set[int], amounts: Amounts, hints: Hints) -> bool:
    """Whether a flat list could show this tree, whatever its evidence adds up to.

    That is so when neither words nor an outline say that it is a tree, and it rests on weak sums, or on counts of
    1, 2 and 3, which add up everywhere. `on_top` holds the rows that lie under no other.
    """
    is_outlined = any(sign.is_trusted for sign in hints.signs) or bool(hints.stated_parts)
    if is_outlined or any(hints.is_called[total] for total in forest.spans):
        return False
    strays = [row for row in on_top if row not in forest.spans and not amounts.is_zero[row]]
    sums = [group for group in forest.groups if len(group.parts) > 1]
    if (strays or 0 < len(sums) <= weights.FEW_SUMS) and amounts.are_tiny():
        return True
    return _rests_on_weak_sums(forest, sums, on_top, strays, hints)


def _rests_on_weak_sums(forest: Forest, sums: list[Group], on_top: set[int], strays: list[int], hints: Hints) -> bool:
    """Whether the tree is one weak sum amid plain records, or a weak sum or two amid rows that equal a neighbour."""
    has_repeats, is_lone_sum = len(sums) < len(forest.groups), len(sums) == 1 and bool(strays)
    if not (has_repeats or is_lone_sum) or len(sums) > weights.FEW_SUMS:
        return False
    if sum(group.bits for group in sums) >= weights.BEYOND_CHANCE:
        return False
    # One firm sign settles it, if it sets off every total and no record beside them. Beside a true sum, the totals
    # on top are enough.
    groups = [group for group in forest.groups if group.parent in on_top or not sums]
    return not any(
        all(sign.depth[group.parent] < sign.depth[[group.parts[0], *strays]].min() for group in groups)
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


def restated_by_siblings(forest: Forest, hints: Hints) -> list[int]:
    """The one total in the middle of an outline that equals the sum of its later siblings, as 9.3 may equal 9.4 + 9.5.

    A budget is printed so when it counts its spending twice, but it does that from the top, or again and again.
    """
    restated = [total for total, groups in forest.breakdowns.items() if len(groups) > 1]
    if len(restated) != 1 or hints.is_called[restated[0]]:
        return []
    total, second = restated[0], forest.breakdowns[restated[0]][-1]
    earlier = [root for root in forest.roots() if root < total]
    for depth in (sign.depth for sign in hints.signs if sign.is_trusted):
        is_amid_siblings = (depth[earlier] == depth[total]).sum() > 1 and depth[second.parts[0]] == depth[total]
        if is_amid_siblings and second.bits < weights.BEYOND_CHANCE:
            return [total]
    return []
