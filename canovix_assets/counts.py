"""The names of a load's counts, in its report and in the ledger."""

#: Every row below the header ends in exactly one of these.
OUTCOMES = ("rows_served", "rows_rejected", "rows_set_aside", "padding_rows_dropped")
ROW_COUNTS = ("source_rows", *OUTCOMES)
REPORT_COUNTS = (*ROW_COUNTS, "values_repaired", "null_tokens_converted")
#: Those that a run's own entry holds, so that they can be listed without its report.
RUN_COUNTS = ("source_rows", "rows_served", "rows_rejected", "rows_set_aside")
