"""The roles that a row can have, and every weight by which they are chosen.

A reading gives each row of a sheet one role. Its score is the sum of the weights of its steps (`STEPS`) and of the
features that its rows show (`WEIGHTS`). The reading with the highest score wins. A step that is not listed cannot be
taken, so every reading has the form

    (title* header* code_row? (section | wrapped | record | note)*)+

As a scale: 1 is a hint, 3 is good evidence, and 10 settles the matter.
"""

from enum import IntEnum
from typing import NamedTuple


class Role(IntEnum):
    TITLE = 0
    HEADER = 1
    #: A row that counts the columns off: `A B 1 2 3=1+2`.
    CODE_ROW = 2
    RECORD = 3
    SECTION = 4
    #: A line of a label that runs on into the record below, or on from the one above.
    WRAPPED = 5
    NOTE = 6
    #: Never chosen: a blank row is only a feature of the rows around it.
    BLANK = 7


TITLE, HEADER, CODE_ROW, RECORD, SECTION, WRAPPED, NOTE, BLANK = Role

#: Readings whose scores differ by less than this cannot be told apart, and the table is refused.
CLOSE = 0.75
#: A header's first row is at most this many filled rows above its first record.
HEADER_REACH = 24


class Transition(NamedTuple):
    before: tuple[Role, ...]
    after: tuple[Role, ...]
    weight: float
    reason: str


BODY = (RECORD, SECTION, WRAPPED)

STEPS = (
    Transition((TITLE,), (TITLE, HEADER), 0, "A sheet opens with its titles, then its header"),
    Transition((TITLE,), (RECORD, SECTION), -4, "Few tables have no header"),
    Transition((HEADER,), (HEADER,), -5, "A header ends after one row, unless something ties the next row to it"),
    Transition((HEADER,), (CODE_ROW,), 0, "Column codes close a header"),
    Transition((HEADER, CODE_ROW, RECORD, SECTION), BODY, 0, "Records and their labels come in any order"),
    Transition((WRAPPED,), (WRAPPED, RECORD), 0, "A wrapped label ends in its record"),
    Transition((HEADER, CODE_ROW, RECORD), (NOTE,), -3, "A row is a record until it shows that it is a note"),
    Transition((NOTE,), (NOTE,), 0, "Once notes start, what follows is notes too"),
    Transition((NOTE,), BODY, -4, "Notes seldom stand among the records"),
    Transition((RECORD,), (TITLE, HEADER), -6, "Most sheets hold one table"),
    Transition((NOTE,), (TITLE,), -8.5, "A caption after a blank row looks like a note, and must gain nothing by it"),
    Transition((NOTE,), (HEADER,), -9, "The lines over a second header are its caption, sooner than notes"),
)

#: What it costs for a sheet to end on each role. It cannot end on the others.
ENDINGS = {RECORD: 0, NOTE: 0, HEADER: -3, CODE_ROW: -3}


class Weight(NamedTuple):
    #: Its name in the features modules.
    feature: str
    #: What it adds to each role.
    adds: dict[Role, float]
    #: What the row shows, in the words that explain its role to a user.
    reason: str
    #: When given, the weight counts only after a row of one of these roles.
    after: tuple[Role, ...] = ()


_NEVER = -100
_OPENS_HEADER = (TITLE, RECORD, NOTE)
_OPENS_NOTES = (HEADER, CODE_ROW, RECORD)

WEIGHTS = (
    # Records
    Weight("has_values", {RECORD: 4, TITLE: -6, HEADER: -6, NOTE: -10}, "It has values where the records have them"),
    Weight("is_full", {RECORD: 1, HEADER: 1, NOTE: -3}, "It fills as many cells as the records around it"),
    Weight("is_half_full", {TITLE: -1, NOTE: -0.4}, "It fills more cells than a title or a note does"),
    Weight("is_keyed", {RECORD: 2, HEADER: -6, TITLE: -6}, "It starts with a code like those of the rows below"),
    Weight("counts_on", {NOTE: -10}, "Its number follows those of the records above"),
    Weight("is_unsplit", {RECORD: 10}, "It is a whole record in one cell"),
    Weight("says_one_thing", {HEADER: -12}, "All its cells read the same, which no header's do"),
    Weight("has_words_of_records", {HEADER: -3.5}, "Records have one of its words in the same column"),
    # Titles
    Weight("is_thin", {HEADER: -1}, "It leaves most columns empty"),
    Weight("is_lone", {HEADER: -1}, "It is one cell alone"),
    Weight("is_lone_label", {HEADER: -5}, "It is one cell in the first column, where no header starts", after=(TITLE,)),
    Weight("fills_the_width", {TITLE: -2}, "It has a cell over most of the columns below"),
    Weight("is_preamble", {TITLE: 10}, "It is a label and its value, a sentence or a total, above the header"),
    Weight("gives_way", {TITLE: 4, HEADER: -2}, "The row below is the likelier header"),
    Weight("is_superfluous", {HEADER: -2}, "The rows below name every column without it", after=_OPENS_HEADER),
    Weight("states_the_unit", {TITLE: 3}, "It states the unit of the table below"),
    Weight("sticks_out", {TITLE: 3}, "It has cells outside the columns of the table below"),
    Weight("follows_gap", {TITLE: 1}, "A blank row parts it from the table above", after=(RECORD, NOTE)),
    Weight("follows_closely", {TITLE: -0.5}, "Nothing parts it from the record above", after=(RECORD,)),
    Weight("captions_a_list", {TITLE: 13}, "It stands between blank rows, over records of another table"),
    Weight("captions_a_repeat", {TITLE: 3}, "It is a line alone, right above the header again"),
    # Headers
    Weight("heads_values", {HEADER: 3}, "It has words, years or dates over columns of other values"),
    Weight("heads_most_values", {RECORD: -2}, "It has a different word over most columns of values"),
    Weight("heads_many_values", {HEADER: 2}, "It names three or more columns of values"),
    Weight("heads_from_apart", {HEADER: 4}, "It names columns of values, after a blank row or a caption"),
    Weight("heads_other_columns", {HEADER: 5}, "It names just the columns below it, and the records above fill others"),
    Weight("heads_words", {HEADER: 10}, "After a blank row, it names the columns of a different list"),
    Weight("has_header_words", {HEADER: 2}, "The glossary knows some of its words as names of columns"),
    Weight("names_two_columns", {HEADER: 2}, "Amid records, it has a column's name and a word over the numbers"),
    Weight("stands_on_header", {HEADER: 3, TITLE: -2}, "It stands right on the header, and spans its columns"),
    Weight("is_merged_down", {HEADER: 5}, "A merged range joins it to the header below"),
    Weight("numbers_as_names", {HEADER: 4}, "Its numbers name the columns: sizes, ages or rates"),
    Weight("words_and_numbers", {RECORD: 4}, "It opens the table with both headings and numbers, so neither counts"),
    Weight("is_declared", {HEADER: 10}, "It holds the headers that the config declares"),
    Weight("spoils_declared", {HEADER: -12}, "With it, the header would fit the config less well"),
    Weight("repeats_header", {HEADER: 30}, "It reads the same as the header"),
    # A header's later rows. A row shows one of these at most, which pays for the step from header to header.
    Weight("is_merged_up", {HEADER: 7}, "A merged range joins it to the header above", after=(HEADER,)),
    Weight("divides_a_heading", {HEADER: 7}, "It names the columns under a wider heading", after=(HEADER,)),
    Weight("completes_header", {HEADER: 5}, "Without it, some columns lack a name of their own", after=(HEADER,)),
    Weight("has_no_label", {HEADER: 5}, "It has headings, and no label where records have one", after=(HEADER,)),
    Weight("is_second_line", {HEADER: 5}, "It gives units, or a second name for each column", after=(HEADER,)),
    Weight("translates_header", {HEADER: 7}, "It gives the header in another language", after=(HEADER,)),
    Weight("names_the_labels", {HEADER: 10}, "It names the column of labels, which had no name", after=(HEADER,)),
    Weight("is_inside_header", {HEADER: 7}, "It stands between two rows of the header", after=(HEADER,)),
    Weight("counts_off", {CODE_ROW: 10, HEADER: 1}, "It counts the columns off"),
    Weight("no_codes", {CODE_ROW: _NEVER}, "It is no row of column codes"),
    # Sections
    Weight("is_section_label", {SECTION: 3}, "It is a label alone, in a column whose lone labels are headings"),
    Weight("is_coded_heading", {SECTION: 7}, "It is a code and a label, over records whose codes are of a lower level"),
    Weight("heads_nothing", {NOTE: 10}, "It is a code and a label like the headings above, with no records below it"),
    Weight("could_be_caption", {TITLE: 3}, "It is a label alone, above a row of headings"),
    Weight("no_section_label", {SECTION: _NEVER}, "It is no label alone, or nothing makes it a heading"),
    Weight("runs_on", {WRAPPED: 5}, "It is one line of a label that runs on in lower case"),
    Weight("does_not_run_on", {WRAPPED: _NEVER}, "Its label is whole"),
    # Notes
    Weight("opens_notes", {NOTE: 5}, "It shows two signs of a note or a signature", after=_OPENS_NOTES),
    Weight("opens_notes", {RECORD: -0.5}, "Of two rows that could open the notes, the first does"),
    Weight("is_footnote", {NOTE: 6}, "It starts as a footnote does"),
    Weight("is_numbered_note", {NOTE: 10}, "It is a footnote with its number in a cell of its own"),
    Weight("is_closing_line", {NOTE: 10}, "It is a signature, a contact or a date, set apart at the end"),
    Weight("is_afterword", {NOTE: 10}, "It has no number, and is set apart after the total of a numbered list"),
    Weight("is_stray_date", {NOTE: 10}, "It is a date, set apart at the end"),
    Weight("is_legend", {NOTE: 10}, "It spells out a code, set apart at the end"),
    Weight("counts_the_rows", {NOTE: 10}, "It is last, and gives the number of rows above"),
    Weight("is_scratch", {NOTE: 10}, "It is a number with no label, left below the total"),
)

#: Why a row has its role when it shows no feature that speaks for it.
DEFAULT_REASONS = {
    TITLE: "It stands above the header",
    HEADER: "It is the first row as wide as the table",
    CODE_ROW: "It counts the columns off",
    RECORD: "It is like the rows around it",
    SECTION: "It is a label alone",
    WRAPPED: "Its label runs on",
    NOTE: "It follows a note",
    BLANK: "It is empty",
}
