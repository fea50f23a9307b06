# Made-up figures, for the model sample_unemployment_per_1000 to divide by.
id: sample_population
title: Residents by county (made-up sample)
description: Invented figures. Not for citing.
publisher: Canovix samples
source:
  path: data/populatie.csv
columns:
  - {name: county, source: Judet, required: true}
  - {name: county_code, from: county, canonical: county}
  - {name: people, source: Locuitori, type: integer, required: true, min: 1}
key: county_code
