"""Where the tables stand in a grid: their titles, headers, records, notes, sections and totals.

`roles` labels each row, by the features of `features` and the weights of `weights`. `regions` cuts the labelled sheet
into tables, and `table` makes one of them ready to load. `sheets` and `listing` choose among a file's tables.
"""
