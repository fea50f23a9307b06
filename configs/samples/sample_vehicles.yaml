# Made-up figures in Windows-1250, with Romanian numbers, several spellings of one maker, and two bad rows.
id: sample_vehicles
title: Vehicles by county, make and model (made-up sample)
description: An invented vehicle registry. Not for citing.
publisher: Canovix samples
source:
  path: data/parc-auto.csv
columns:
  - {name: county, source: JUDET, required: true}
  - {name: county_code, from: county, canonical: county}
  - {name: category, source: CATEGORIE}
  - {name: make, source: MARCA}
  - {name: manufacturer, from: make, canonical: manufacturer}
  - {name: model, source: DESCRIERE COMERCIALA}
  - {name: vehicles, source: TOTAL VEHICULE, type: integer, required: true, min: 0}
  - {name: mean_age, source: VECHIME MEDIE, type: decimal, unit: years}
