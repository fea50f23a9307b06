id: unemployment_by_age
title: Registered unemployment by age
description: People registered as unemployed at the end of each month, by county.
source:
  family: '^somaj(ul[-_]inregistrat|[-_][a-z]+[-_]?\d{4})'
  # Leaves out the month's other three tables. Among files whose names do not say, the columns decide.
  resource: '(?i)varst|^(?!.*(rata|medi[iu]|educat|studii))'
releases: series
stale_after_days: 90
key: [county]
columns:
  - {name: county, source: JUDET, required: true}
  - {name: county_plate, from: county, canonical: county}
  - {name: unemployed, source: TOTAL, type: integer, required: true, min: 0}
  - {name: under_25, source: Sub 25 ani, type: integer, min: 0}
  - {name: age_25_29, source: 25 - 29 ani, type: integer, min: 0}
  - {name: age_30_39, source: 30 - 39 ani, type: integer, min: 0}
  - {name: age_40_49, source: 40 - 49 ani, type: integer, min: 0}
  - {name: age_50_55, source: 50 - 55 ani, type: integer, min: 0}
  - {name: over_55, source: peste 55 ani, type: integer, min: 0}
expect:
  rows:
    - under_25 + age_25_29 + age_30_39 + age_40_49 + age_50_55 + over_55 = unemployed
  table: ["count(DISTINCT county_plate) = 42"]
