# The workbook has three sheets with different columns, so each is a dataset.
id: postal_codes_bucharest
title: Postal codes of streets in Bucharest
source:
  package: coduri-postale-romania
  resource: '(?i)\.xlsx?$'
releases: snapshot
format: {sheet: Bucuresti}
columns:
  - {name: postal_code, source: [Codpostal, Cod postal], required: true, pattern: '^\d{6}$'}
  - {name: street_type, source: Tip artera}
  - {name: street, source: Denumire artera}
  - {name: street_numbers, source: [Numar, Numar/Bloc]}
  - {name: sector, source: Sector, type: integer, min: 1, max: 6}
  - {name: delivery_office, source: Oficiu distribuire, optional: true}
  # From the 2016 edition on.
  - {name: siruta, source: [SIRUTA, SIRUTA SECTOR], type: integer, optional: true}
  - {name: parent_siruta, source: SIRSUP, type: integer, optional: true}
  - {name: level, source: NIV, type: integer, optional: true}
