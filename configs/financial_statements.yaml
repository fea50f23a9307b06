# The columns are numbered, and the numbering has changed between years. These names are right for 2023 and 2024.
# For any other year, compare them with the legend, which is the .csv of the same name.
id: financial_statements
title: Companies' annual financial statements
description: >-
  The long, short and simplified balance sheets (BL, BS, SL). Companies that file another form, as
  micro-entities, banks and insurers do, are not in it, so its sums are not those of the whole economy.
source:
  family: '^situatii[-_]financiare[-_]20(2[3-9]|[3-9]\d)'
  resource: '(?i)web_bl_bs_sl_an20(2[3-9]|[3-9]\d).*\.txt$'
releases: series
stale_after_days: 500
key: [tax_id]
columns:
  - {name: tax_id, source: CUI, required: true}
  - {name: cui, from: tax_id, canonical: cui}
  - {name: caen, source: CAEN, description: "The activity's code, published without its leading zero."}
  - {name: fixed_assets, source: I1, type: integer, unit: lei}
  - {name: current_assets, source: I2, type: integer, unit: lei}
  - {name: inventories, source: I3, type: integer, unit: lei}
  - {name: receivables, source: I4, type: integer, unit: lei}
  - {name: cash, source: I5, type: integer, unit: lei}
  - {name: prepaid_expenses, source: I6, type: integer, unit: lei}
  - {name: debts, source: I7, type: integer, unit: lei}
  - {name: deferred_income, source: I8, type: integer, unit: lei}
  - {name: provisions, source: I9, type: integer, unit: lei}
  - {name: equity, source: I10, type: integer, unit: lei}
  - {name: paid_in_capital, source: I11, type: integer, unit: lei}
  - {name: state_enterprise_assets, source: I12, type: integer, unit: lei}
  - {name: turnover, source: I13, type: integer, unit: lei}
  - {name: revenue, source: I14, type: integer, unit: lei}
  - {name: expenses, source: I15, type: integer, unit: lei}
  - {name: gross_profit, source: I16, type: integer, unit: lei}
  - {name: gross_loss, source: I17, type: integer, unit: lei}
  - {name: net_profit, source: I18, type: integer, unit: lei}
  - {name: net_loss, source: I19, type: integer, unit: lei}
  # If a later year moves an amount of money to I20, these bounds reject its rows.
  - {name: employees, source: I20, type: integer, min: 0, max: 100000}
entity: {cui: cui}
