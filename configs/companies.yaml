id: companies
title: The trade register
description: Every company and sole trader that has been registered, whether or not it still trades.
source:
  # Each release is about 700 MB.
  family: '^firme-\d\d-\d\d-\d{4}'
  resource: '(?i)^od_firme(\.|$)'
releases: snapshot
stale_after_days: 120
format: {quote: none}
# The tax id alone is no key: it repeats, and is 0 for those who have none.
key: [registration_number, tax_id]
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
