"""Sheets laid out at random as institutions lay them out, each with the right reading of its rows."""

from dataclasses import dataclass, field

from openpyxl.utils import get_column_letter

from canovix_assets_tests.layout.drawing import sheet_of

SYLLABLES = ["ba", "ci", "dor", "fe", "gu", "lan", "mi", "nes", "pa", "ro", "sta", "vi"]
LABEL_HEADERS = ["Județ", "Localitate", "Denumire", "Unitatea raportoare", "Specificare", "Felul lucrării"]
AMOUNT_HEADERS = ["Ferme", "Suprafața", "Plăți", "Cereri depuse", "Avize", "Stoc final", "Valoare", "Paturi", "Sub 25"]
WORD_HEADERS = ["Adresa", "Observații", "Tip dosar", "Responsabil", "Stare"]
NOTES = [
    ["Sursa: Direcția de statistică"],
    ["* date provizorii"],
    ["1) Inclusiv unitățile subordonate."],
    ["Notă: sumele sunt rotunjite."],
]


@dataclass
class MadeUp:
    rows: list = field(default_factory=list)
    merges: list = field(default_factory=list)
    #: For each table, its caption, its unit and the indexes of its records.
    tables: list = field(default_factory=list)

    @property
    def sheet(self):
        return sheet_of(self.rows, "Date", " ".join(self.merges))

    def add(self, *rows):
        self.rows += [list(row) for row in rows]

    def merge(self, row, left, down, right):
        self.merges.append(f"{get_column_letter(left + 1)}{row + 1}:{get_column_letter(right + 1)}{row + down + 1}")


def made_up_sheet(chance):
    made = MadeUp()
    count = chance.choice([1, 1, 1, 2, 3])
    if chance.random() < 0.3:
        made.add(
            chance.choice([["MINISTERUL APELOR"], ["PRIMĂRIA LUNCA", "", "Anexa nr. 3"], ["Județul:", "Alba"]]), []
        )
    for _ in range(count):
        _add_table(made, chance, needs_caption=count > 1)
        made.add(*[[]] * chance.randint(1, 3))
    if chance.random() < 0.3:
        made.add(["Director,", "", "Întocmit,"], [name(chance), "", name(chance)])
    return made


def name(chance, words=None):
    count = words or chance.randint(1, 2)
    return " ".join("".join(chance.choices(SYLLABLES, k=3)) for _ in range(count)).capitalize()


def _add_table(made, chance, needs_caption):
    has_serial, amounts = chance.random() < 0.3, chance.choice([0, 1, 2, 3, 4, 6])
    words = chance.choice([0, 0, 1]) if amounts else chance.randint(2, 3)
    labels = ["Nr. crt."] * has_serial + [chance.choice(LABEL_HEADERS), *chance.sample(WORD_HEADERS, words)]
    caption = f"Situația {name(chance, 4).lower()}" if needs_caption or chance.random() < 0.6 else None
    unit = "mii lei" if amounts and chance.random() < 0.3 else None
    if caption:
        made.add([caption], *[[]] * chance.randint(0, 1))
    if unit:
        made.add([""] * (len(labels) + amounts - 1) + ["- mii lei -"])
    _add_header(made, chance, labels, amounts)

    records = []
    has_sections = len(labels) + amounts > 2 and chance.random() < 0.25
    largest, gaps = chance.choice([9, 300, 2500, 10**6]), chance.choice([0, 0, 0.2])
    for _ in range(chance.randint(2, 3) if has_sections else 1):
        if has_sections:
            made.add(*[[]] * chance.randint(0, 1), [""] * has_serial + [f"Județul {name(chance, 1)}"])
        for _ in range(chance.choice([2, 3, 5, 12, 40])):
            values = [chance.randint(0, largest) for _ in range(amounts)]
            values = [
                chance.choice(["", "-", "*"]) if chance.random() < gaps else value for value in values[1:]
            ] + values[:1]
            records.append(len(made.rows))
            made.add([len(records)] * has_serial + [name(chance) for _ in range(words + 1)] + values)
    if chance.random() < 0.4:
        made.add(*[[]] * chance.randint(0, 1), *chance.sample(NOTES, chance.randint(1, 2)))
    made.tables.append((caption, unit, records))


def _add_header(made, chance, labels, amounts):
    top, first_year = len(made.rows), chance.randint(1995, 2020)
    years = [first_year + step for step in range(amounts)]
    headings = years if amounts > 1 and chance.random() < 0.3 else chance.sample(AMOUNT_HEADERS, amounts)
    if amounts > 1 and chance.random() < 0.4:
        made.add([*labels, "Din evidențe"], [""] * len(labels) + headings)
        if chance.random() < 0.5:
            made.merge(top, len(labels), 0, len(labels) + amounts - 1)
            for column in range(len(labels)):
                made.merge(top, column, 1, column)
    else:
        made.add(labels + headings)
    if len(labels) + amounts > 2 and chance.random() < 0.2:
        made.add(["A", "B", "C", "D", "E"][: len(labels)] + list(range(1, amounts + 1)))
