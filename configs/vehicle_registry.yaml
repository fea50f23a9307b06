id: vehicle_registry
title: Vehicles by county, make and model
description: Registered vehicles at the end of each year.
source:
  package: parc-auto-romania
  # Each year has a second file, which splits the same vehicles by fuel.
  resource: '(?i)^(?!.*(?<!fara.)combustibil).*parc.?auto'
releases: snapshot
stale_after_days: 500
# No key: a make and model can have several rows in one county, and each of them counts.
columns:
  - {name: county, source: [JUDET, VALUE_NAME], required: true}
  - {name: national_category, source: [CATEGORIE_NATIONALA, RAR_CATEGORY]}
  - {name: eu_category, source: [CATEGORIE_COMUNITARA, CATEGORIA_COMUNITARA, VEHICLE_COMM_CATEG]}
  - {name: manufacturer, source: [MARCA, VEHICLE_BRAND]}
  - {name: model, source: [DESCRIERE_COMERCIALA, COMMERCIAL_DESCRIPTION]}
  - {name: vehicles, source: [TOTAL_VEHICULE, TOTAL, COUNT(*)], type: integer, required: true, min: 0}
  - {name: county_plate, from: county, canonical: county}
  - {name: manufacturer_canonical, from: manufacturer, canonical: manufacturer}
