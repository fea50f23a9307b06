# A made-up workbook with a title, a merged two-row header, a total above the counties and a footnote.
id: sample_schools
title: Schools, pupils and budgets by county (made-up sample)
description: Invented figures, laid out for print as real workbooks are. Not for citing.
publisher: Canovix samples
source:
  path: data/scoli.xlsx
columns:
  - {name: county, source: Judet, required: true}
  - {name: county_code, from: county, canonical: county}
  - {name: schools, source: Unitati, type: integer, min: 0}
  - {name: pupils_urban, source: Elevi Urban, type: integer, min: 0}
  - {name: pupils_rural, source: Elevi Rural, type: integer, min: 0}
  - {name: budget_thousands, source: Buget (mii lei), type: decimal, unit: mii lei}
  - {name: budget, from: budget_thousands, convert: {from: mii lei, to: lei}}
key: county_code
