"""Every weight and threshold of the search for totals, with its reason.

Evidence is counted in bits: n bits is a coincidence that a flat list shows about once in 2**n tries.
"""

# The verdict on a whole table.

#: Proves a tree. A flat list then passes for one less than once in a thousand tables.
PROOF = 10.0
#: Short of proof, but too much for chance when the sums also leave no row over. Such a table fails the gate.
SUGGESTIVE = 5.0
#: What each total costs, so that a long chain of weak sums proves nothing. It is returned when no row is left over.
LINK = 2.0
#: What a row costs that lies under no total, beside rows that do: a real hierarchy repeats.
STRAY = 4.0
#: What it costs to start or stop a chain of totals inside a list, on top of choosing the place.
BORDER = 3.0
#: What a second breakdown of one total costs. Most totals have one, but for the total of a whole table.
RESTATED = 6.0
#: What a total costs that its rows miss by more than the tolerance. Less than the stray rows that it explains.
MISADDED = 3.0
#: A list with repeated rows shows this many sums by chance. So few prove a tree only if they are worth this many bits.
FEW_SUMS = 2
BEYOND_CHANCE = 30.0

# What a row's looks add, when they set it off from all its parts. They subtract as much when they point the other way.

#: `Total …`, `Județul …`, or a formula that adds the column: made by the publisher to say so.
WORDS = 8.0
#: An indent, a code that the parts extend, bold type, or a label that the parts have and the row lacks.
LAYOUT = 6.0
#: Capitals, a first word such as `Comuna`, or a blank row: flat lists vary in these too.
STYLE = 3.0
#: Signs go together, so many of them are worth little more than two.
MOST_FOR_SIGNS = 11.0
#: The parts end where the sign says that they should.
BOUNDARY = 1.5
#: `din care`, or an outline that holds throughout the table. It outweighs any row left over.
DECISIVE = 12.0
#: A sign counts only if this share of the rows that it sets off prove to be totals. Otherwise it is noise.
SIGN_SHARE = 0.5
#: An outline alone sets rows aside if this share of its parents hold their parts, and by this many bits.
OUTLINE_SHARE = 0.8
OUTLINE_PROOF = 3.5

# Arithmetic.

#: How far a total may be from its sum, as a share of itself: errors in real sources are this small.
TOLERANCE = 0.01
#: The same where a sign sets the total off. Chained prices and independent estimates miss by this much.
MARKED_TOLERANCE = 0.03
#: Rounding, and suppressed cells, may explain up to this share of a small total.
ROUNDING_SHARE = 0.1
#: Among counts that are mostly no larger than this, nearly any row is the sum of the next few.
TINY = 4
#: Statisticians suppress counts up to this.
LARGEST_SUPPRESSED = 2
#: A misadded total is within this factor of its sum: the first with no sign, the second with one.
MISADDED_FACTOR = 1.25
MARKED_MISADDED_FACTOR = 2.0
#: A rate or an average is never this many times the largest of its parts. A column that is should have added up.
ABOVE_ANY_AVERAGE = 1.5
#: A grand total this many times the largest record is a sum, against which the records can be checked.
ABOVE_ITS_PARTS = 1.1
#: What a column costs that should have added up and does not, and one that may be a rate.
DISSENT = 4.0
ABSTENTION = 0.5
#: Columns move together, so being near the sum in all of them is worth this many times being near in one.
NEAR_COLUMNS = 1.5
#: A second breakdown that only comes near its total must do so in this many columns.
NEAR_RESTATED_COLUMNS = 3
#: A row that is as large as more rows than this may just be a city among villages.
USUAL_PARTS = 7
#: The most that two equal rows can prove. Flat lists are full of equal neighbours.
MOST_FOR_EQUALITY = 4.0
#: So many equal neighbours say nothing of how common they are. With more, each is worth less.
FREE_EQUALITIES = 2
#: The most that one sum can prove about a row with an identifier like its neighbours': never enough alone in a list.
MOST_FOR_A_RECORD = 18.0
#: What each such identifier costs, and how many of them make the row a record whatever it equals.
IDENTIFIER = 2.0
IDENTIFIERS_OF_A_RECORD = 3
#: A column that follows the main one this closely, and spreads this much as widely, holds counts and not rates.
COUNT_CORRELATION = 0.7
COUNT_SPREAD = 0.35

# Effort. These bound the work, and change no verdict on the real files or the generated ones.

#: The columns and the runs that are weighed for a row, the readings kept of it, and the ways kept of reaching it.
MOST_WEIGHED = 4
MOST_COLUMNS = 12
MOST_READINGS = 3
MOST_PATHS = 10
#: How many of the largest rows are tried as totals of rows that stand further off.
MOST_APART = 32
#: How many rows a run may go past its total, in a column whose negative amounts could bring it back.
MOST_OVERSHOOT = 12

# Reading the labels.

#: A word on more than this share of the rows marks none of them.
MOST_MARKED = 0.7
#: A column of labels or codes can be a sign if at least this share of the rows have one.
USUAL_LABEL = 0.25
#: A column holds each row's own identifier if this share of its values differ.
OWN_SHARE = 0.9
#: A column of numbers is a running code if this share of its steps rise by less than this share of the value.
CODE_SHARE = 0.6
CODE_STEP = 0.05

# Totals that no sum proves.

#: Among fewer rows, `Medie` is as likely to be a size between `Mică` and `Mare`.
LEAST_AVERAGED = 5
#: How far a published mean may be from the plain one, since it is often weighted.
MEAN_TOLERANCE = 0.05
#: This many rows called `Total` that nothing explains are a pattern that was not understood, and not a slip.
MANY_UNEXPLAINED = 3
#: A breakdown that nearly adds up is served in place of an exact one if it has this many times the records.
FAR_FINER = 3

# Long tables.

#: Up to this many rows, searching them all costs less than picking out the odd ones.
FEW_ROWS = 100
#: A chain of sums is worth a search at this many bits, beyond those that the table's length gives away.
SUSPICION = 5.0
#: How many rows may lie between one sum and the next in such a chain: totals of higher levels, and only children.
MOST_SKIPPED = 4
#: Rows called totals that hold this share of a streamed table's amounts are no firms that happen to be called so.
UNEXPLAINED_SHARE = 0.25
#: How many columns of amounts a streamed table is judged on.
MOST_STREAMED_COLUMNS = 6
#: How many of the largest rows are kept, since a total's run may be longer than a block.
LARGEST_KEPT = 8
