# Why a row is set aside, rejected or flagged. The first of `choices` is the default, and `anomalies:` in a config
# picks another. A row's codes are listed in this order.
total_row:
  choices: [set_aside, flag]
  meaning: A total or subtotal. Serving it would double every sum
note_row:
  choices: [set_aside, flag]
  meaning: A footnote, signature or section label
repeated_header:
  choices: [set_aside]
  meaning: The header again
struck_row:
  choices: [set_aside, flag]
  meaning: A record that the workbook shows struck through
malformed_row:
  choices: [reject, set_aside]
  meaning: Too many or too few fields
missing_required:
  choices: [reject, flag, set_aside]
  meaning: A required column has no value
cast_failed:
  choices: [flag, reject]
  meaning: A value cannot be read as the column's type
out_of_range:
  choices: [reject, flag, set_aside]
  meaning: A value is below the column's min or above its max
not_allowed:
  choices: [reject, flag, set_aside]
  meaning: A value is not in the column's allowed list
pattern_mismatch:
  choices: [reject, flag, set_aside]
  meaning: A value does not match the column's pattern
unexpected:
  choices: [flag, reject, set_aside]
  meaning: The row breaks one of the rules in `expect`
duplicate_key:
  choices: [reject, set_aside]
  meaning: The key was already served in this release
sequence_gap:
  choices: [flag, reject]
  meaning: A step is missing before this row in its ordered series
