# Made-up figures. Each month spells its headers and numbers differently, and April is broken on purpose: it fails
# the gate, so its rows are not served and the reasons are in its quarantine.
id: sample_unemployment
title: Registered unemployed by county and month (made-up sample)
description: Invented monthly figures, in the shapes that real ones are published in. Not for citing.
publisher: Canovix samples
source:
  path: data/unemployment/*.csv
releases: series
columns:
  - {name: county, source: [Judet, Judetul], required: true}
  - {name: county_code, from: county, canonical: county}
  - {name: unemployed, source: [Total someri, Numar total someri], type: integer, required: true, min: 0}
  - {name: women, source: Femei, type: integer, min: 0}
  - {name: men, source: Barbati, type: integer, min: 0}
  - {name: rate, source: Rata somajului (%), type: decimal, unit: "%", min: 0, max: 100}
key: county_code
