# A model: its source is a query. It is built again whenever one of the two datasets that it reads is published.
id: sample_unemployment_per_1000
title: Unemployed per 1,000 residents (made-up sample)
description: Invented figures by county and month, joined from two other samples. Not for citing.
publisher: Canovix samples
source:
  sql: |
    SELECT u._release AS month, county_code, c.county, c.region, unemployed, people,
           round(1000 * unemployed / people, 2) AS per_1000
    FROM silver.sample_unemployment AS u
    LEFT JOIN silver.sample_population USING (county_code)
    LEFT JOIN ref.counties AS c ON c.county_plate = county_code
    ORDER BY release_order(month), county_code
key: [month, county_code]
columns:
  - {name: people, required: true}
  - {name: per_1000, unit: "‰", min: 0, max: 200, description: "Unemployed per 1,000 residents"}
