"""Checks on the forest that the search has picked. One that has a second plausible reading fails the gate."""

from itertools import pairwise

from canovix_assets.layout.totals import weights
from canovix_assets.layout.totals.arithmetic import Amounts
from canovix_assets.layout.totals.forest import Forest, Group, Relation
from canovix_assets.layout.totals.signs import Hints


def could_be_chance(forest: Forest, on_top: set[int], amounts: Amounts, hints: Hints) -> bool:
    """Whether a flat list could show this tree, whatever its evidence adds up to.

    That is so when neither words nor an outline say that it is a tree, and it rests on weak sums, or on counts of
    1, 2 and 3, which add up everywhere. `on_top` holds the rows that lie under no other, and those of them that
    are no totals are the strays.
    """
    is_outlined = any(sign.is_trusted for sign in hints.signs) or bool(hints.stated_parts)
    if is_outlined or any(hints.is_called[total] for total in forest.spans):
        return False
    strays = [row for row in on_top if row not in forest.spans and not amounts.is_zero[row]]
    # Zeros that add up to zero prove no more than a repeated row does.
    sums = [group for group in forest.groups if len(group.parts) > 1 and not amounts.is_zero[group.parent]]
    if (strays or 0 < len(sums) <= weights.FEW_SUMS) and amounts.are_tiny():
        return True
    return _rests_on_weak_sums(forest, sums, on_top, strays, amounts, hints)


def _rests_on_weak_sums(
    forest: Forest, sums: list[Group], on_top: set[int], strays: list[int], amounts: Amounts, hints: Hints
) -> bool:
    """Whether the tree is a weak sum or two in what looks like a register, or is mostly repeats and misses.

    A register has rows that equal a neighbour, rows that no sum counts, or an identifier on every row.
    """
    repeats = len(forest.groups) - len(sums)
    misadded = sum(group.relation is Relation.MISADDED for group in sums)
    has_identifiers = all(hints.identifiers[total] for total in forest.spans)
    is_like_register = repeats > 0 or bool(strays) or has_identifiers
    is_mostly_unproven = (has_identifiers or misadded > 0) and repeats + misadded > len(sums) - misadded
    if not is_mostly_unproven and not (is_like_register and _are_weak(sums, amounts)):
        return False
    # One firm sign settles it, if it sets off every total and no record beside them. Beside a true sum, the totals
    # on top are enough.
    groups = [group for group in forest.groups if group.parent in on_top or not sums]
    return not any(
        all(sign.depth[group.parent] < sign.depth[[group.parts[0], *strays]].min() for group in groups)
        for sign in hints.signs
        if sign.bits >= weights.LAYOUT
    )


def _are_weak(sums: list[Group], amounts: Amounts) -> bool:
    """Whether these are no more sums, and no better ones, than chance gives. Sums of one amount count once."""
    weakest_first = sorted(sums, key=lambda group: group.bits)
    distinct = {tuple(amounts.matrix[group.parent]): group for group in weakest_first}.values()
    true_sums = sum(group.relation is Relation.SUM for group in distinct)
    return true_sums <= weights.FEW_SUMS and sum(group.bits for group in distinct) < weights.BEYOND_CHANCE


def doubtful_totals(forest: Forest, amounts: Amounts, hints: Hints) -> list[int]:
    """The totals whose groups could be drawn another way, which would serve another sum."""
    return [
        *_misadded_by_repeats(forest, amounts),
        *_weak_near_sums(forest, amounts, hints),
        *_restated_by_siblings(forest, hints),
    ]


def _misadded_by_repeats(forest: Forest, amounts: Amounts) -> list[int]:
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


def _weak_near_sums(forest: Forest, amounts: Amounts, hints: Hints) -> list[int]:
    """The unmarked totals that come near their parts in just one column. Other parts may fit them exactly.

    A miss that rounding explains is doubted only if it is the table's only miss.
    """
    sums = [group for group in forest.groups if group.relation is Relation.SUM and len(group.parts) > 1]
    missed = [group for group in sums if not amounts.add_up_exactly(group.parent, list(group.parts))]
    doubted = []
    for group in missed:
        is_set_off = any(sign.depth[group.parent] < sign.depth[group.parts[0]] for sign in hints.signs)
        if is_set_off or hints.is_called[group.parent] or group.bits >= weights.PROOF:
            continue
        fit = amounts.fit(group.parent, list(group.parts), weights.TOLERANCE)
        if fit.agreeing <= 1 and (not fit.is_exact or (len(missed) == 1 and len(sums) > weights.FEW_SUMS)):
            doubted.append(group.parent)
    return doubted


def _restated_by_siblings(forest: Forest, hints: Hints) -> list[int]:
    """The one total among others like it that also equals the sum of some of them, as 9.3 may equal 9.4 + 9.5.

    A budget is printed so when it counts its spending twice, but it does that from the top, or again and again.
    """
    restated = [total for total, groups in forest.breakdowns.items() if len(groups) > 1]
    if len(restated) != 1:
        return []
    total, second = restated[0], forest.breakdowns[restated[0]][-1]
    earlier = [root for root in forest.roots() if root < total]
    if hints.is_called[total]:
        are_siblings = all(hints.is_called[row] for row in (*second.parts, *earlier))
        return restated if earlier and are_siblings and second.bits < weights.SUGGESTIVE else []
    lie_above = [group.first < total for group in forest.breakdowns[total]]
    if any(lie_above):
        # Second breakdowns are seldom printed above their total, and hardly ever on its other side.
        return restated if second.bits < (weights.SUGGESTIVE if all(lie_above) else weights.BEYOND_CHANCE) else []
    for depth in (sign.depth for sign in hints.signs if sign.is_trusted):
        is_amid_siblings = (depth[earlier] == depth[total]).sum() > 1 and depth[second.parts[0]] == depth[total]
        if is_amid_siblings and second.bits < weights.BEYOND_CHANCE:
            return restated
    return []
