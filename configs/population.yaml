# The census is not on data.gov.ro. This is table 2.02 on the site of the National Institute of Statistics. Its national
# and regional subtotals are set aside, which leaves the 42 counties.
id: population
title: Resident population at the 2021 census
description: People resident in each county on 1 December 2021.
publisher: Institutul Național de Statistică
source:
  url: https://www.recensamantromania.ro/wp-content/uploads/2023/06/Tabel-2.02.1-si-Tabel-2.02.2.xlsx
format: {sheet: Tab.2.2.1}
key: [county_plate]
columns:
  - {name: county, source: 1}
  - {name: people, source: Populatia rezidenta total, type: integer, required: true, min: 1}
  - {name: county_plate, from: county, canonical: county, required: true}
