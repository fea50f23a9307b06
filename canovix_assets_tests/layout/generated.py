"""Made-up trees of totals and flat registers, each with the rows that should be served."""

import random
from dataclasses import dataclass, field

import canovix_assets as canovix

SIGNS = ("none", "words", "indent", "codes", "capitals", "missing label")
AMOUNTS = {
    "small": lambda chance: chance.randint(5, 99),
    "round": lambda chance: chance.randint(5, 300) * 100,
    "skewed": lambda chance: int(chance.lognormvariate(7, 1.3)) + 1,
    "large": lambda chance: chance.randint(100_000, 900_000),
}
SYLLABLES = ("ba", "ci", "do", "fe", "gu", "la", "mi", "no", "pa", "ra", "se", "tu", "va", "zi")


@dataclass
class Node:
    amounts: list[int]
    parts: list["Node"] = field(default_factory=list)
    #: A coarser breakdown of the same amounts, printed before the parts.
    restated: list["Node"] = field(default_factory=list)


@dataclass
class Generated:
    rows: list[list[object]]
    #: The `_row` numbers of the records.
    records: list[int]
    about: str

    def outcome(self, folder):
        """Whether `canovix.clean` is right, refuses or is wrong."""
        path = folder / "made.csv"
        path.write_text("".join(";".join(map(str, row)) + "\n" for row in self.rows))
        try:
            served = canovix.clean(path).table["_row"].to_pylist()
        except canovix.Refused:
            return "refused"
        return "right" if served == self.records else "wrong"


def name(chance):
    return "".join(chance.choices(SYLLABLES, k=4)).capitalize()


def tree(seed):
    """Up to four levels over at least two sums, with only children, equal siblings, rounding and a restated block."""
    chance = random.Random(seed)
    sign, kind = chance.choice(SIGNS), chance.choice(list(AMOUNTS))
    width, depth = chance.choice((1, 1, 2, 4)), chance.randint(1, 4)
    is_above = sign in ("codes", "indent") or chance.random() < 0.6
    is_rounded = kind == "large" and chance.random() < 0.5

    def grow(levels, least=1):
        if not levels:
            return Node([AMOUNTS[kind](chance) for _ in range(width)])
        parts = [grow(levels - 1) for _ in range(chance.randint(least, 4 if depth > 2 else 7))]
        if levels == 1 and len(parts) > 1 and chance.random() < 0.15:
            parts[1] = Node(parts[0].amounts)
        error = chance.randint(-1, 1) if is_rounded and len(parts) > 2 else 0
        return Node([sum(column) + error for column in zip(*(part.amounts for part in parts), strict=True)], parts)

    tops = [grow(depth, least=2), grow(depth, least=2), *(grow(depth) for _ in range(chance.randint(0, 3)))]
    chance.shuffle(tops)
    root = Node([sum(column) for column in zip(*(top.amounts for top in tops), strict=True)], tops)
    has_root = chance.random() < 0.6
    if has_root and is_above and chance.random() < 0.4:
        first = [chance.randint(1, amount - 1) for amount in root.amounts]
        root.restated = [Node(first), Node([whole - part for whole, part in zip(root.amounts, first, strict=True)])]

    made = _written([root] if has_root else tops, chance, sign, is_above)
    made.about = f"{sign}, {kind}, {width} columns, {depth} deep, above {is_above}, restated {bool(root.restated)}"
    return made


def _written(tops, chance, sign, is_above):
    """The trees as rows, with each total set off by `sign`."""
    width = len(tops[0].amounts)
    made = Generated([["Cod", "Denumire", *(f"Suma {n}" for n in range(width))]], [], "")

    def write(node, code, is_served=True):
        label = name(chance)
        if node.parts:
            label = {"words": f"Total {label}", "capitals": label.upper()}.get(sign, label)
        label = "  " * len(code) * (sign == "indent") + label
        mark = {"codes": ".".join(map(str, [9, *code])), "missing label": "" if node.parts else name(chance)}
        row = [mark.get(sign, ""), label, *node.amounts]
        if is_above:
            made.rows.append(row)
        for number, part in enumerate(node.restated, 90):
            write(part, [*code, number], is_served=False)
        for number, part in enumerate(node.parts, 1):
            write(part, [*code, number])
        if not is_above:
            made.rows.append(row)
        if is_served and not node.parts:
            made.records.append(len(made.rows))

    for number, top in enumerate(tops, 1):
        write(top, [number])
    if sign not in ("codes", "missing label"):
        made.rows = [row[1:] for row in made.rows]
    return made


def register(seed):
    """A flat list of 5 to 2,000 rows, with the kinds of amounts that add up by chance, and looks that mean nothing."""
    chance = random.Random(seed)
    count, price = int(5 * 400 ** chance.random()), chance.uniform(10, 900)
    kinds = AMOUNTS | {
        "counts": lambda chance: int(chance.expovariate(0.3)),
        "tariffs": lambda chance: chance.choice((137, 274, 411, 1250, 1387)),
        "priced": lambda chance: round(chance.randint(1, 12) * price, 2),
        "signed": lambda chance: chance.randint(-5000, 9000),
    }
    chosen = chance.choices(list(kinds), k=chance.choice((1, 1, 2, 3)))
    has_vat, has_id, has_remark, has_capitals = (chance.random() < 0.3 for _ in range(4))
    rows = [
        [
            "Denumire",
            *["CUI"] * has_id,
            *["Observatii"] * has_remark,
            *(f"Suma {n}" for n in range(len(chosen) + has_vat)),
        ]
    ]
    repeats, amounts = chance.choice((0, 0, 0.2, 0.7)), []
    for _ in range(count):
        amounts = amounts if amounts and chance.random() < repeats else [kinds[kind](chance) for kind in chosen]
        label = chance.choice(("SC ", "PFA ", "", "")) + name(chance)
        row = [label.upper() if has_capitals and chance.random() < 0.3 else label]
        row += [chance.randint(10_000, 49_000_000)] * has_id + [name(chance) * (chance.random() < 0.7)] * has_remark
        rows.append([*row, *amounts, *[round(amounts[0] * 1.19, 2)] * has_vat])
    return Generated(rows, list(range(2, count + 2)), f"{count} rows of {', '.join(chosen)}")
