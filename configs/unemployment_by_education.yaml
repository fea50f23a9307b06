id: unemployment_by_education
title: Registered unemployment by level of education
description: People registered as unemployed at the end of each month, by county.
source:
  family: '^somaj(ul[-_]inregistrat|[-_][a-z]+[-_]?\d{4})'
  # Leaves out the month's other three tables. Among files whose names do not say, the columns decide.
  resource: '(?i)educat|studii|^(?!.*(rata|medi[iu]|varst))'
releases: series
stale_after_days: 90
key: [county]
columns:
  - {name: county, source: JUDET, required: true}
  - {name: county_plate, from: county, canonical: county}
  - {name: unemployed, source: ["Total someri, din care:", Total someri], type: integer, required: true, min: 0}
  - {name: no_schooling, source: fara studii, type: integer, min: 0}
  - {name: primary_school, source: invatamant primar, type: integer, min: 0}
  - {name: middle_school, source: invatamant gimnazial, type: integer, min: 0}
  - {name: high_school, source: invatamant liceal, type: integer, min: 0}
  - {name: post_secondary, source: [invatamant posticeal, invatamant postliceal], type: integer, min: 0}
  - {name: vocational, source: invatamant profesional/arte si meserii, type: integer, min: 0}
  - {name: university, source: invatamant universitar, type: integer, min: 0}
expect:
  rows:
    - no_schooling + primary_school + middle_school + high_school + post_secondary + vocational + university = unemployed
  table: ["count(DISTINCT county_plate) = 42"]
