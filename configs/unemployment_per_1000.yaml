# A model. It is built again whenever a month of unemployment_rate, or the population, is published.
id: unemployment_per_1000
title: Registered unemployed per 1,000 residents
description: By county and month. Residents are those of the 2021 census in every month.
source:
  # With LEFT JOIN and `required`, a county that finds no population is quarantined and not silently left out.
  sql: |
    SELECT u._release AS month, county_plate, c.county, c.region, unemployed, people,
           round(1000 * unemployed / people, 2) AS per_1000
    FROM silver.unemployment_rate AS u
    LEFT JOIN silver.population USING (county_plate)
    LEFT JOIN ref.counties AS c USING (county_plate)
    ORDER BY release_order(month), county_plate
key: [month, county_plate]
gate: {max_rejected_pct: 0}
columns:
  - {name: people, required: true, description: Residents at the 2021 census}
  - {name: per_1000, unit: "‰", min: 0, max: 200, description: "Unemployed per 1,000 residents"}
