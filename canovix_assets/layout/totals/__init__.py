"""Which rows of a table are totals of the others, so that a sum over the served rows counts each thing once.

`finding` is the way in. `signs` reads what rows say of themselves, `arithmetic` compares a row with a sum, `weighing`
adds up both kinds of evidence, and `search` picks the best `forest`. Every number that they use is in `weights`.
"""
