"""Which rows of a table are totals of the others, so that a sum over the served rows counts each thing once.

`finding` is the way in. `signs` reads what rows say of themselves, `arithmetic` weighs one proposed sum, and `search`
picks the best `forest` of them. Every number that these weigh with is in `weights`.
"""
