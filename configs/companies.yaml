id: companies
title: The trade register
description: Every company and sole trader that has been registered, whether or not it still trades.
source:
  family: '^firme-\d\d-\d\d-\d{4}'
  resource: '(?i)^od_firme(\.|$)'
releases: snapshot
# Each release is about 700 MB, so only the newest is fetched. `canovix ingest companies --backfill` adds the history.
backfill: false
stale_after_days: 120
format: {quote: none}
# The tax id alone is no key: it repeats, and is 0 for those who have none.
key: [register_number, tax_id]
columns:
  - {name: name, source: DENUMIRE}
  - {name: tax_id, source: CUI}
  - {name: registration_number, source: COD_INMATRICULARE, required: true}
  - {name: registered_on, source: DATA_INMATRICULARE, type: date}
  - {name: euid, source: EUID}
  - {name: legal_form, source: FORMA_JURIDICA}
  - {name: country, source: ADR_TARA}
  - {name: county, source: ADR_JUDET}
  - {name: locality, source: ADR_LOCALITATE}
  - {name: sector, source: ADR_SECTOR, optional: true}
  - {name: website, source: WEB, optional: true}
  - {name: parent_country, source: TARA_FIRMA_MAMA, optional: true}
  # A sole trader's address is a home, and so is that of many small companies.
  - {name: street, source: ADR_DEN_STRADA, optional: true, personal: drop}
  - {name: street_number, source: ADR_NR_STRADA, optional: true, personal: drop}
  - {name: building, source: ADR_BLOC, optional: true, personal: drop}
  - {name: entrance, source: ADR_SCARA, optional: true, personal: drop}
  - {name: floor, source: ADR_ETAJ, optional: true, personal: drop}
  - {name: apartment, source: ADR_APARTAMENT, optional: true, personal: drop}
  - {name: postal_code, source: ADR_COD_POSTAL, optional: true, personal: drop}
  - {name: address_details, source: ADR_COMPLETARE, optional: true, personal: drop}
  # The register is rewriting J40/15812/2017 as J2017015812405. This column keeps the first form for both.
  - {name: register_number, from: registration_number, canonical: register_number}
  - {name: cui, from: tax_id, canonical: cui}
  - {name: county_plate, from: county, canonical: county}
  # Listing N/A keeps it as a value: the register uses it as a legal form.
  - name: legal_form_name
    from: legal_form
    labels:
      SRL: limited liability company
      SA: joint-stock company
      SNC: general partnership
      SCS: limited partnership
      SCA: partnership limited by shares
      RA: autonomous state enterprise
      PFA: authorised sole trader
      PF: sole trader
      II: individual enterprise
      IF: family enterprise
      AF: family association
      GIE: economic interest grouping
      N/A: not stated
entity: {name: name, cui: cui, county: county_plate, website: website}
