# The workbook has three sheets with different columns, so each is a dataset.
id: postal_codes
title: Postal codes of places with under 50,000 people
source:
  package: coduri-postale-romania
  resource: '(?i)\.xlsx?$'
releases: snapshot
format: {sheet: Localitati sub 50.000 loc}
columns:
  - {name: postal_code, source: [Codpostal, Cod postal], required: true, pattern: '^\d{6}$'}
  - {name: county, source: Judet, required: true}
  - {name: locality, source: Localitate, required: true}
  - {name: county_plate, from: county, canonical: county}
  # From the 2016 edition on.
  - {name: siruta, source: SIRUTA, type: integer, optional: true}
  - {name: parent_siruta, source: SIRSUP, type: integer, optional: true}
  - {name: level, source: NIV, type: integer, optional: true}
