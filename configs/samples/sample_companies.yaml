# Made-up companies in three yearly editions. With a key, snapshots get a history; `entity` feeds the register.
id: sample_companies
title: Companies (made-up sample)
description: Invented companies that appear, change and close over three editions. Not for citing.
publisher: Canovix samples
source:
  path: data/companies/*.csv
releases: snapshot
columns:
  - {name: name, source: DENUMIRE, required: true}
  - {name: cui, source: CUI, required: true, description: Tax identification number}
  - {name: county, source: JUDET}
  - {name: county_code, from: county, canonical: county}
  - {name: locality, source: LOCALITATE}
  - {name: registered_on, source: DATA_INMATRICULARE, type: date}
  - {name: status, source: STARE}
  - {name: employees, source: NR_SALARIATI, type: integer, min: 0}
  - {name: website, source: WEB}
key: cui
entity: {name: name, cui: cui, county: county, website: website}
