"""Where the table stands in a grid: its header, body, notes, sections and totals.

Read from `sheets`, which chooses among a workbook's sheets, to `table`, which takes one through every search in turn.
"""
