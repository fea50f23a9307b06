# `canonical: locality` in other configs reads siruta, name, county_code, parent_siruta and level.
id: siruta
title: Localities (SIRUTA)
description: The register of Romania's counties, towns, communes and villages.
source:
  family: '^siruta($|[-_](s[12]|an|\d|registrul))'
  resource: '(?i)^(?!.*(judete|zone|legenda|metodolog))'
releases: snapshot
stale_after_days: 500
key: [siruta]
# The second spellings are those of a dBase export.
columns:
  - {name: siruta, source: [SIRUTA, "SIRUTA,N,6,0"], type: integer, required: true, min: 1}
  - {name: name, source: [DENLOC, "DENLOC,C,40"], required: true}
  - {name: postal_code, source: [CODP, "CODP,N,6,0"], type: integer, description: "Published as a number, without its leading zero. 0 means none."}
  - {name: county_code, source: [JUD, "JUD,N,2,0"], type: integer, required: true}
  - {name: parent_siruta, source: [SIRSUP, "SIRSUP,N,6,0"], type: integer, required: true}
  - {name: type_code, source: [TIP, "TIP,N,2,0"], type: integer}
  - {name: level, source: [NIV, "NIV,N,1,0"], type: integer, required: true, min: 1, max: 3, description: "1 is a county, 2 a town or commune, 3 a locality."}
  - {name: area_code, source: [MED, "MED,C,1"], type: integer}
  - {name: region_code, source: [REGIUNE, "REGIUNE,N,1,0"], type: integer}
  - {name: county_order, source: FSJ, type: integer, optional: true}
  - {name: locality_order, source: FSL, optional: true}
  - {name: nuts, source: NUTS, optional: true}
  - {name: lau, source: LAU, optional: true}
  - {name: area, from: area_code, labels: {0: county, 1: urban, 3: rural}}
  - name: county_plate
    from: county_code
    labels: {
      1: AB, 2: AR, 3: AG, 4: BC, 5: BH, 6: BN, 7: BT, 8: BV, 9: BR, 10: BZ, 11: CS, 12: CJ, 13: CT, 14: CV,
      15: DB, 16: DJ, 17: GL, 18: GJ, 19: HR, 20: HD, 21: IL, 22: IS, 23: IF, 24: MM, 25: MH, 26: MS, 27: NT, 28: OT,
      29: PH, 30: SM, 31: SJ, 32: SB, 33: SV, 34: TR, 35: TM, 36: TL, 37: VS, 38: VL, 39: VN, 40: B, 51: CL, 52: GR}
expect:
  rows:
    - (level = 1) = (area_code = 0)
  table:
    - count(*) FILTER (level = 1) = 42
    # The country has had 3,181 towns and communes in every edition tried.
    - count(*) FILTER (level = 2) BETWEEN 3100 AND 3300
