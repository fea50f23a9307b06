id: unemployment_rate
title: Registered unemployment and its rate
description: People registered as unemployed at the end of each month, by county.
source:
  family: '^somaj(ul[-_]inregistrat|[-_][a-z]+[-_]?\d{4})'
  # Leaves out the month's other three tables. Among files whose names do not say, the columns decide.
  resource: '(?i)rata|^(?!.*(medi[iu]|educat|studii|varst))'
releases: series
stale_after_days: 90
key: [county]
columns:
  - {name: county, source: JUDET, required: true}
  - {name: county_plate, from: county, canonical: county}
  - {name: unemployed, source: Numar total someri, type: integer, required: true, min: 0}
  - {name: women, source: [Numar total someri femei, Numar someri femei], type: integer, min: 0}
  - {name: men, source: [Numar total someri barbati, Numar someri barbati], type: integer, min: 0}
  - {name: with_benefit, source: [Numar someri indemnizati, Nr. total som. indemnizati], type: integer, min: 0}
  - {name: without_benefit, source: [Numar someri neindemnizati, Nr. total som. neindemnizati], type: integer, min: 0}
  - {name: rate, source: Rata somajului (%), type: decimal, unit: "%", min: 0, max: 100}
  - {name: women_rate, source: [Rata somajului Feminina (%), Rata somajului Feminin (%)], type: decimal, unit: "%", min: 0, max: 100}
  - {name: men_rate, source: [Rata somajului Masculina (%), Rata somajului Masculin (%)], type: decimal, unit: "%", min: 0, max: 100}
expect:
  rows:
    - women + men = unemployed
    - with_benefit + without_benefit = unemployed
    - rate BETWEEN least(women_rate, men_rate) - 0.1 AND greatest(women_rate, men_rate) + 0.1
  table:
    - count(DISTINCT county_plate) = 42
    # Refuses a month that repeats a rate in nearly every county, which the patches do not cover.
    - count(DISTINCT rate) NOT BETWEEN 1 AND 9
# Several months of 2019 give every county the national rates. Their counts are served, and their rates emptied.
patches:
  - &national_rate {when: count(DISTINCT rate) = 1, column: rate, set: null, reason: The file repeats the national rate for every county.}
  - {<<: *national_rate, when: count(DISTINCT women_rate) = 1, column: women_rate}
  - {<<: *national_rate, when: count(DISTINCT men_rate) = 1, column: men_rate}
