id: schools
title: The school network
description: Every school and kindergarten, with the legal entity that it belongs to.
source:
  family: '^retea(ua)?[-_]scolara[-_]20(2[4-9]|[3-9]\d)[-_]\d{4}'
releases: snapshot
stale_after_days: 500
key: [siiir]
columns:
  - {name: siiir, source: Cod SIIIR unitate, required: true, description: The school's code.}
  - {name: name, source: Denumire lunga unitate, required: true}
  - {name: short_name, source: Denumire scurta unitate}
  - {name: school_year, source: An}
  - {name: county, source: Judet PJ, required: true}
  - {name: locality, source: Localitate unitate}
  - {name: siruta, source: Cod SIRUTA unitate, type: integer}
  - {name: area, source: Mediu loc. unitate}
  - {name: sirues, source: Cod SIRUES, optional: true}
  - {name: type, source: Tip unitate}
  - {name: status, source: Statut unitate, description: "PJ for a legal entity, AR for a school attached to one."}
  - {name: shifts, source: Mod functionare}
  - {name: funding, source: Forma finantare}
  - {name: ownership, source: Forma proprietate}
  - {name: street, source: Strada}
  - {name: street_number, source: Numar}
  - {name: postal_code, source: Cod postal}
  - {name: phone, source: Telefon}
  - {name: fax, source: Fax, optional: true}
  - {name: email, source: Email}
  - {name: tax_id, source: Cod fiscal}
  - {name: entity_siiir, source: Cod SIIIR PJ}
  - {name: entity_name, source: Denumire PJ}
  - {name: entity_locality, source: Localitate PJ}
  - {name: entity_siruta, source: Cod SIRUTA PJ, type: integer}
  - {name: entity_area, source: Mediu loc. PJ}
  - {name: cui, from: tax_id, canonical: cui}
  - {name: county_plate, from: county, canonical: county}
entity: {name: entity_name, other_names: name, cui: cui, county: county_plate, phone: phone, email: email}
expect:
  table: ["count(DISTINCT county_plate) = 42"]
