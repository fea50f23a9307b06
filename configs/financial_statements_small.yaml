# The headers are I1 to I20, and their order changes between years. Each year's legend says what they mean.
id: financial_statements_small
title: Small firms' annual financial statements
description: >-
  The balance sheets of form UU, which most firms file. The larger ones are in financial_statements, and banks and
  insurers file other forms, so its sums are not those of the whole economy.
source:
  family: '^situatii[-_]financiare[-_]?20(2[3-9]|[3-9]\d)'
  resource: '(?i)web_uu_an20(2[3-9]|[3-9]\d).*\.txt$'
format:
  legend: '(?i)web_uu_an\d{4}.*\.csv$'
releases: series
stale_after_days: 500
key: [tax_id]
columns:
  - {name: tax_id, source: CUI, required: true}
  - {name: cui, from: tax_id, canonical: cui}
  - {name: caen, source: CAEN, description: "The activity's code, published without its leading zero."}
  - {name: fixed_assets, source: ACTIVE IMOBILIZATE - TOTAL, type: integer, unit: lei}
  - {name: current_assets, source: [ACTIVE CIRCULANTE - TOTAL din care, ACTIVE CIRCULANTE - TOTAL], type: integer, unit: lei}
  - {name: inventories, source: Stocuri, type: integer, unit: lei}
  - {name: receivables, source: Creante, type: integer, unit: lei}
  - {name: cash, source: Casa si conturi la banci, type: integer, unit: lei}
  - {name: prepaid_expenses, source: CHELTUIELI IN AVANS, type: integer, unit: lei}
  - {name: debts, source: DATORII, type: integer, unit: lei}
  - {name: deferred_income, source: VENITURI IN AVANS, type: integer, unit: lei}
  - {name: provisions, source: PROVIZIOANE, type: integer, unit: lei}
  - {name: equity, source: [CAPITALURI - TOTAL din care, CAPITALURI - TOTAL], type: integer, unit: lei}
  - {name: paid_in_capital, source: Capital subscris varsat, type: integer, unit: lei}
  - {name: state_enterprise_assets, source: Patrimoniul regiei, optional: true, type: integer, unit: lei}
  - {name: turnover, source: Cifra de afaceri neta, type: integer, unit: lei}
  - {name: revenue, source: VENITURI TOTALE, type: integer, unit: lei}
  - {name: expenses, source: CHELTUIELI TOTALE, type: integer, unit: lei}
  - {name: gross_profit, source: [Profitul brut, Profit brut], type: integer, unit: lei}
  - {name: gross_loss, source: [Pierdere bruta, Pierderea bruta], type: integer, unit: lei}
  - {name: net_profit, source: [Profitul net, Profit net], type: integer, unit: lei}
  - {name: net_loss, source: [Pierdere neta, Pierderea neta], type: integer, unit: lei}
  - {name: employees, source: Numar mediu de salariati, type: integer, min: 0, max: 100000}
entity: {cui: cui}
