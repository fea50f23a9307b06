id: unemployment_by_residence
title: Registered unemployment in urban and rural areas
description: People registered as unemployed at the end of each month, by county.
source:
  family: '^somaj(ul[-_]inregistrat|[-_][a-z]+[-_]?\d{4})'
  # Leaves out the month's other three tables. Among files whose names do not say, the columns decide.
  resource: '(?i)medi[iu]|^(?!.*(rata|educat|studii|varst))'
releases: series
stale_after_days: 90
key: [county]
columns:
  - {name: county, source: JUDET, required: true}
  - {name: county_plate, from: county, canonical: county}
  - {name: unemployed, source: NUMAR TOTAL SOMERI, type: integer, required: true, min: 0}
  - {name: women, source: NUMAR TOTAL SOMERI FEMEI, type: integer, min: 0}
  - {name: men, source: NUMAR TOTAL SOMERI BARBATI, type: integer, min: 0}
  - {name: urban, source: NUMAR TOTAL SOMERI DIN MEDIUL URBAN, type: integer, min: 0}
  - {name: urban_women, source: NUMAR SOMERI FEMEI DIN MEDIUL URBAN, type: integer, min: 0}
  - {name: urban_men, source: NUMAR SOMERI BARBATI DIN MEDIUL URBAN, type: integer, min: 0}
  - {name: rural, source: NUMAR TOTAL SOMERI DIN MEDIUL RURAL, type: integer, min: 0}
  - {name: rural_women, source: NUMAR SOMERI FEMEI DIN MEDIUL RURAL, type: integer, min: 0}
  - {name: rural_men, source: NUMAR SOMERI BARBATI DIN MEDIUL RURAL, type: integer, min: 0}
expect:
  rows:
    - women + men = unemployed
    - urban + rural = unemployed
    - urban_women + urban_men = urban
    - rural_women + rural_men = rural
  table: ["count(DISTINCT county_plate) = 42"]
