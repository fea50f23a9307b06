# Small inputs and their right results, each run through `canovix.clean` by test_cases.py.
#   input:  text (a string, or [string, times] pieces) with an optional encoding; or sheets, with merge and epoch1904
#   config: types (header: type), or config. The gate is open unless the case says `gate: default`.
#   result: rows, first, last, count, names, codes and at (of quarantined rows), report (dotted paths), or refused

# Numbers
- {name: both conventions and the bare comma, types: {k: text, us: decimal, eu: decimal, bare: decimal},
   text: "k;us;eu;bare\na;1,234,567.89;1.234.567,89;3,14\n", rows: [[a, 1234567.89, 1234567.89, 3.14]]}
- {name: evidence for grouping, types: {k: text, v: decimal}, text: "k;v\na;1.234\nb;1.234,50\nc;2.000\n",
   rows: [[a, 1234], [b, 1234.5], [c, 2000]], report: {columns.v.ambiguous_separator: 2}}
- {name: evidence for a fraction, types: {k: text, v: decimal}, text: "k;v\na;1.234\nb;46.77012\n", rows: [[a, 1.234], [b, 46.77012]]}
- {name: a leading zero is evidence, types: {k: text, v: integer}, text: "k;v\na;0.500\nb;2.000\nc;1.234\n",
   rows: [[a, null], [b, 2], [c, null]], report: {columns.v.cast_failed: 2}}
- {name: no evidence and the type decides, types: {k: text, i: integer, d: decimal}, text: "k;i;d\na;1.234;1.234\nb;5.678;5.678\n",
   rows: [[a, 1234, 1.234], [b, 5678, 5.678]], report: {columns.i.ambiguous_separator: 2, columns.d.ambiguous_separator: 2}}
- {name: no evidence with commas, types: {k: text, i: integer, d: decimal}, text: "k;i;d\na;5,320;5,320\n", rows: [[a, 5320, 5.32]]}
- {name: evidence on the last of many rows, types: {k: text, v: decimal},
   text: [["k;v\n", 1], ["a;1.250\n", 2000000], ["b;1.000.000\n", 1]], count: 2000001, first: [a, 1250], last: [b, 1000000]}
- {name: conflicting evidence, types: {k: text, v: decimal}, text: "k;v\na;1.234,5\nb;1,234.5\nc;7.000\n",
   rows: [[a, 1234.5], [b, 1234.5], [c, null]]}
- {name: one stray value does not flip a column, types: {k: text, v: decimal},
   text: [["k;v\nb;3.14\n", 1], ["a;1.234,50\n", 40], ["c;2.000\n", 1]], first: [b, 3.14], last: [c, 2000]}
- {name: misplaced marks and programmers' numbers, types: {k: text, v: decimal},
   text: "k;v\na;12.34.5\nb;1,23,456\nc;0x1F\nd;1_000\ne;inf\nf;7\n", rows: [[a, null], [b, null], [c, null], [d, null], [e, null], [f, 7]],
   report: {columns.v.cast_failed: 5}}
- {name: spaces and signs, types: {k: text, v: decimal}, text: "k;v\na;1\u00a0234\u00a0567,89\nb;\u22125,5\nc;+12\nd;-1.234,5\n",
   rows: [[a, 1234567.89], [b, -5.5], [c, 12], [d, -1234.5]]}
- {name: integers are never rounded, types: {k: text, v: integer}, text: "k;v\na;1017,00\nb;12,5\nc;99999999999999999999\nd;9007199254740993\n",
   rows: [[a, 1017], [b, null], [c, null], [d, 9007199254740993]]}
- {name: an amount is not a date, text: "k;valoare\na;20230501,00\nb;20230612,50\n", rows: [[a, 20230501], [b, 20230612.5]]}
- {name: lone groups beside whole numbers, text: "judet,someri\nALBA ,\" 5,320   \"\nARAD, 720 \nBIHOR,\" 2,814 \"\n",
   names: [county], rows: [[ALBA, 5320], [ARAD, 720], [BIHOR, 2814]]}
- {name: percentages, text: "judet;rata\nAlba;3,5%\nArad;12%\n", rows: [[Alba, 3.5], [Arad, 12]]}

# Text, nulls and names
- {name: text hygiene keeps diacritics, types: {k: text, v: text}, text: "k;v\na;\u00a0Târgu   Mureș \nb;Iaşi\n",
   rows: [[a, Târgu Mureș], [b, Iaşi]], report: {values_repaired: 1}}
- {name: null tokens, types: {k: text, v: text},
   text: "k;v\na;\nb;-\nc;–\nd;.\ne;N/A\nf;na\ng;N.A.\nh;NULL\ni;NaN\nj; Nedisponibil \nk;Nana\n",
   last: [k, Nana], report: {null_tokens_converted: 10, columns.v.nulls: 10, columns.v.completeness_pct: 9.09}}
- {name: a listed code is not a null token, config: {columns: [{name: k, type: text}, {name: v, type: text, allowed: [SRL, N/A]}]},
   text: "k;v\na;SRL\nb;N/A\nc;-\n", rows: [[a, SRL], [b, N/A], [c, null]]}
- {name: completeness is floored, types: {k: text, v: integer}, text: [["k;v\nb;-\n", 1], ["a;1\n", 379999]],
   report: {columns.v.completeness_pct: 99.99, columns.k.completeness_pct: 100}}
- {name: glossary, text: "Judeţ;LOCALITATE \nAlba;Aiud\nCluj;Dej\n", names: [county, locality]}
- {name: headers that collide, text: "Județ;Judeţ;total;Total;total_2;%;Barbati 65;Barbati 65+\nAB;CJ;1;20;300;4;50;600\n",
   rows: [[AB, CJ, 1, 20, 300, 4, 50, 600]]}
- {name: byte order mark and carets, text: "\ufeffk^v\na^19\n", types: {k: text, v: integer}, rows: [[a, 19]]}
- {name: windows-1250, encoding: cp1250, text: "oras;n\nIaşi;1\nPiteşti;20\n", rows: [[Iaşi, 1], [Piteşti, 20]]}
- {name: the first accent comes late, encoding: cp1250, text: [["oras;n\n", 1], ["Arad;1\n", 400000], ["Brăila;2\n", 1]], last: [Brăila, 2]}
- {name: a very long cell, types: {k: text, v: text}, text: [["k;v\na;", 1], ["x", 200000], ["\nb;y\n", 1]], count: 2}

# Codes
- {name: leading zeros, text: "caen;n\n6201;0\n0111;5\n", rows: [["6201", 0], ["0111", 5]]}
- {name: a leading zero comes late, text: [["k;v\n", 1], ["a;400001\n", 5000], ["b;011357\n", 1]], first: [a, "400001"], last: [b, "011357"]}
- {name: a code with a letter comes late, text: [["k;cod\n", 1], ["a;12\n", 1000], ["b;12A\n", 1]], last: [b, 12A]}

# Dates
- {name: the four formats, types: {k: text, d: date}, text: "k;d\na;2023-05-01\nb;01.05.2023\nc;01/05/2023\nd;01-05-2023\ne;1.5.2023\nf;31.02.2023\n",
   rows: [[a, 2023-05-01], [b, 2023-05-01], [c, 2023-05-01], [d, 2023-05-01], [e, 2023-05-01], [f, null]]}
- {name: names and short years and times, types: {k: text, d: date}, text: "k;d\na;05-MAY-14\nb;17.04.26\nc;14.03.91\nd;1 mai 2023\ne;14/08/2026 09:23:04\n",
   rows: [[a, 2014-05-05], [b, 2026-04-17], [c, 1991-03-14], [d, 2023-05-01], [e, 2026-08-14]]}
- {name: a month-first column, types: {k: text, d: date}, text: "k;d\na;05/01/2023\nb;05/13/2023\n", rows: [[a, 2023-05-01], [b, 2023-05-13]]}

# Rows
- {name: padding, types: {k: text, v: integer}, text: "k;v\na;1\n;\n-;n/a\nb;20\n;\n", rows: [[a, 1], [b, 20]], report: {padding_rows_dropped: 3, source_rows: 5}}
- {name: an unquoted delimiter shifts nothing, types: {adresa: text, an: integer}, text: "adresa,an\nStr. Mare,2019\nStr. Unirii, 5,2020\nStr. Noua,2021\n",
   rows: [[Str. Mare, 2019], [Str. Noua, 2021]], codes: [malformed_row], at: [3]}
- {name: empty surplus fields, types: {a: integer, b: integer}, text: "a,b\n1,20,\n300,4000\n5,60,,9\n", rows: [[1, 20], [300, 4000]], codes: [malformed_row]}
- {name: quoting first appears late, types: {k: integer, v: text}, text: [["k,v\n", 1], ["1,A\n", 60000], ["2,\"Alfa, Beta SRL\"\n", 1]], last: [2, "Alfa, Beta SRL"]}
- {name: quotes that are data, types: {denumire: text, cui: integer}, text: "denumire^cui\n\"ALFA\" SRL^11\n\"BETA SRL^220\nGAMA SA^3300\nDELTA 5\" SRL^44000\n",
   rows: [['"ALFA" SRL', 11], ['"BETA SRL', 220], [GAMA SA, 3300], ['DELTA 5" SRL', 44000]]}
- {name: line breaks in quoted cells across blocks, types: {k: text, v: text}, text: [["k,v\n", 1], ["a,\"Str. Mare 1,\nb,Cluj\"\n", 1500000]],
   count: 1500000, last: [a, "Str. Mare 1, b,Cluj"]}
- {name: a repeated header, text: "an;v\n2022;1\nan;v\n2023;20\n", rows: [[2022, 1], [2023, 20]], codes: [repeated_header]}
- {name: rules and keys, config: {key: [k], columns: [{name: k, type: text, required: true}, {name: v, type: integer, min: 0, required: true}]},
   text: "k;v\na;-1\na;1\na;20\n;300\nb;abc\nc;\n", rows: [[a, 1]], codes: [out_of_range, duplicate_key, missing_required, cast_failed, missing_required]}
- {name: a gap in a series is flagged, config: {sequence: {column: c, by: [t]}, columns: [{name: t, type: text}, {name: c, type: integer}]},
   text: "t;c\na;1\na;2\nb;1\na;4\nb;2\n", count: 5, report: {reasons.sequence_gap: 1}}
- {name: title and total and note, text: "Șomeri în martie;;\n;;\nJudet;Femei;Barbati\nAlba;2546;3144\nArad;1361;1498\nCluj;2100;1907\nTOTAL;6007;6549\n;;\nSursa: ANOFM;;\n",
   rows: [[Alba, 2546, 3144], [Arad, 1361, 1498], [Cluj, 2100, 1907]], codes: [total_row, note_row], at: [7, 9]}
- {name: a total that never says so, text: "Zona;Femei;Barbati\nROMANIA;6007;6549\nAlba;2546;3144\nArad;1361;1498\nCluj;2100;1907\n", count: 3, codes: [total_row]}
- {name: a firm called Total, text: "Firma;Angajati;Cifra\nAlfa SRL;12;5400\nTOTAL;40;91000\nBeta SA;7;1200\nTOTAL SRL;3;800\n", count: 4}

# The gate
- {name: only a header, gate: default, types: {an: integer, v: integer}, text: "an;v\n", refused: true}
- {name: every row malformed, gate: default, config: {format: {header_row: 1}, columns: [{name: a, type: integer}, {name: b, type: integer}]}, text: "a;b\n1;2;3\n4;5;6\n", refused: true}
- {name: a renamed column, gate: default, types: {k: text, suma: integer}, text: "k;suma incasata\na;1\n", refused: true}
- {name: an optional column that never parses, gate: default, types: {k: text, v: integer}, text: "k;v\na;unu\nb;doi\n", refused: true}
- {name: a key that loses amounts, gate: default, config: {key: [k], columns: [{name: k, type: text}, {name: v, type: integer}]},
   text: "k;v\nOpel;2\nOpel;24093\na;10\nb;10\nc;10\nd;10\ne;10\nf;10\ng;10\nh;10\ni;10\nj;10\n", refused: true}
- {name: an error page, gate: default, text: "<!DOCTYPE html><html><body><h1>502 Bad Gateway</h1></body></html>\n", refused: true}
- {name: an empty file, gate: default, text: "", refused: true}

# Workbooks
- {name: a typed number is not a lone group, types: {k: text, v: decimal}, sheets: {S: [[k, v], [a, 1.234], [b, "1.234.567"], [c, 1437392.0500000024]]},
   rows: [[a, 1.234], [b, 1234567], [c, 1437392.05]]}
- {name: a typed number in a text column, types: {k: text, v: text}, sheets: {S: [[k, v], [a, 1160], [b, "0161"]]}, rows: [[a, "1160"], [b, "0161"]]}
- {name: typed dates and serial numbers, types: {k: text, d: date}, sheets: {S: [[k, d], [a, 2023-05-01], [b, 45047], [c, "02.05.2023"]]},
   rows: [[a, 2023-05-01], [b, 2023-05-01], [c, 2023-05-02]]}
- {name: an error cell, types: {k: text, v: integer}, sheets: {S: [[k, v], [a, 4], [b, "#REF!"]]}, rows: [[a, 4], [b, null]], report: {columns.v.cast_failed: 1}}
- {name: the 1904 epoch, epoch1904: true, sheets: {S: [[k, d], [a, 2023-05-01], [b, 2024-02-29]]}, rows: [[a, 2023-05-01], [b, 2024-02-29]]}
- {name: a merged header over a code row, merge: ["A1:C1", "A3:A4", "B3:C3"],
   sheets: {S: [[Situația șomerilor], [], [Judet, Someri], [null, Femei, Barbati], [C0, C1, C2], [Alba, 2546, 3144], [Arad, 1361, 1498]]},
   names: [county], rows: [[Alba, 2546, 3144], [Arad, 1361, 1498]]}
- {name: merged labels and merged amounts, merge: ["A2:A3", "C2:C3"],
   sheets: {S: [[Judet, Localitate, Suma], [Alba, Aiud, 500], [null, Blaj, null], [Cluj, Dej, 70]]}, rows: [[Alba, Aiud, 500], [Alba, Blaj, null], [Cluj, Dej, 70]]}
- {name: a table that continues on a second sheet, sheets: {S1: [[k, v], [a, 1], [b, 20]], S2: [[k, v], [c, 300]]}, rows: [[a, 1], [b, 20], [c, 300]]}
- {name: a sheet that repeats the rows, sheets: {Tara: [[k, v], [a, 1], [b, 20], [c, 300]], Alba: [[k, v], [a, 1], [b, 20]]}, count: 3}
- {name: two tables on one sheet, gate: default, refused: true,
   sheets: {S: [[Cazuri după sex], [Sex, Canabis, Opiacee], [Masculin, 497, 107], [Feminin, 111, 48], [], [Cazuri după oraș], [Oras, Internari, Zile, Cost], [Arad, 12, 90, 5100], [Cluj, 31, 200, 9900]]}}

# Guesses that must not be made
- {name: lone groups with nothing to settle them stay text, text: "k;v\na;1.234\nb;5.678\n", rows: [[a, "1.234"], [b, "5.678"]]}
- {name: another column shows the decimal mark, text: "k;v;rata\na;1.234;3,5\nb;5.678;12,25\n", rows: [[a, 1234, 3.5], [b, 5678, 12.25]]}
- {name: a share is never in the thousands, text: "k;v\na;1,234%\nb;5%\n", rows: [[a, "1,234%"], [b, 5%]]}
- {name: amounts in two currencies stay text, text: "k;v\na;12 lei\nb;30 EUR\n", rows: [[a, 12 lei], [b, 30 EUR]]}
- {name: a stray suffix fails, types: {k: text, v: decimal}, text: "k;v\na;12\nb;5%\n", rows: [[a, 12], [b, null]]}
- {name: budget lines are not dates, text: "k;articol\na;10.01.01\nb;20.01.30\n", rows: [[a, "10.01.01"], [b, "20.01.30"]]}
- {name: dates in both orders stay text, text: "k;d\na;13/05/2023\nb;05/13/2023\n", rows: [[a, 13/05/2023], [b, 05/13/2023]]}
- {name: a year is not a serial date, types: {k: text, d: date}, sheets: {S: [[k, d], [a, 2023], [b, 45047]]}, rows: [[a, null], [b, 2023-05-01]]}
- {name: serial dates follow the epoch, epoch1904: true, types: {k: text, d: date}, sheets: {S: [[k, d], [a, 43585]]}, rows: [[a, 2023-05-01]]}
- {name: a value too small to hold costs the others nothing, types: {k: text, v: decimal}, text: "k;v\na;1e-200\nb;12,5\n", rows: [[a, null], [b, 12.5]]}
- {name: the ends of 64 bits, types: {k: text, v: integer}, text: "k;v\na;9223372036854775807\nb;-9223372036854775808\nc;9223372036854775808\n",
   rows: [[a, 9223372036854775807], [b, -9223372036854775808], [c, null]]}
- {name: booleans, types: {k: text, v: boolean}, text: "k;v\na;DA\nb;nu\nc;1\nd;poate\n", rows: [[a, true], [b, false], [c, true], [d, null]]}
- {name: two stray quotes swallow nothing, config: {format: {quote: '"'}}, text: "nume;oras;an\nAlfa;Arad;2001\n\"Beta;Cluj;2007\nGama;Deva;1993\nDelta 5\";Iasi;2020\n", count: 4}
- {name: spaces around quotes, types: {k: text, v: text}, text: "k,v\n\"Arad\",\"Vest\"\n\"Cluj\", \"Nord, Vest\" \n", rows: [[Arad, Vest], [Cluj, "Nord, Vest"]]}
- {name: codes exported as amounts, text: "siruta;cod caen;nume\n1017,00;62.01;Alba\n54975,00;47.10;Cluj\n", rows: [[1017, "62.01", Alba], [54975, "47.10", Cluj]]}
- {name: a value that fails has no say, types: {k: text, v: decimal}, text: "k;v\na;1.234\nb;3,5%\nc;2.500\n", rows: [[a, 1.234], [b, null], [c, 2.5]]}
- {name: a zero needs no suffix, text: "k;v\na;3,5%\nb;0\nc;12%\n", rows: [[a, 3.5], [b, 0], [c, 12]]}
- {name: months and lettered codes are not numbers, text: "luna;lot;n\n10.2023;12E3;4\n11.2023;7E2;50\n", rows: [["10.2023", "12E3", 4], ["11.2023", "7E2", 50]]}
- {name: codes do not show the decimal mark, text: "k;caen;n\nx;47,11;1.234\ny;62,01;5.678\n", rows: [[x, "47,11", "1.234"], [y, "62,01", "5.678"]],
   report: {columns.n.ambiguous_separator: 2}}
- {name: small whole numbers in a file of decimals vouch for nothing, text: "k;kg;pret\nx;1.250;3.5\ny;2;4.75\n", rows: [[x, "1.250", 3.5], [y, "2", 4.75]]}
- {name: a column of hundreds settles its neighbour, text: "k;toti;femei\nx;1.234;720\ny;9.678;5.320\n", rows: [[x, 1234, 720], [y, 9678, 5320]]}
- {name: a whole total shows grouping, types: {judet: text, n: decimal}, text: "judet;n\nAlba;2.546\nArad;1.361\nCluj;2.100\nTOTAL;6007\n", first: [Alba, 2546]}
- {name: rounding dust does not make amounts text, sheets: {S: [[k, v], [a, 123456789.123456], [b, 5.55111512312578e-17]]}, first: [a, 123456789.123456]}
- {name: a typed number in a text column has no exponent, types: {k: text, v: text}, sheets: {S: [[k, v], [a, 1.0e+16], [b, 0.00001]]},
   rows: [[a, "10000000000000000"], [b, "0.00001"]]}
- {name: dates as databases export them, types: {k: text, d: date},
   text: "k;d\na;2023-05-01T10:00:00+03:00\nb;01-MAY-23 10.30.00.000000 AM\nc;01MAY2023\nd;45047\ne;1. 5. 2023 ora 10:00\nf;2023\n",
   rows: [[a, 2023-05-01], [b, 2023-05-01], [c, 2023-05-01], [d, 2023-05-01], [e, 2023-05-01], [f, null]]}
- {name: an address of two lines with a row's worth of commas, last: [9, G, "Str. Mare, nr. 1, bl. 2 Sector 3, Bucuresti, RO", 77, 4],
   text: "id,nume,adresa,n,m\n1,F,Str. A,20,3\n2,H,Str. B,31,8\n9,G,\"Str. Mare, nr. 1, bl. 2\nSector 3, Bucuresti, RO\",77,4\n"}
- {name: a list whose lines end in the delimiter, text: "id;obiect\n1;mese\n2;scaune\n12;\"hartie;\ntoner;\npixuri;\ncapse\"\n", count: 3}
- {name: ditto marks are not a quoted cell, config: {format: {quote: '"'}}, text: "nume,oras,n\nAna,Cluj,7\nIon,\",1\n\nEva,\",20\n", count: 3}
- {name: inner quotes that were not doubled, last: ['SC "ALFA" SRL', 7],
   text: "\"firma\",\"n\"\n\"Beta SA\",\"120\"\n\"Gama SA\",\"31\"\n\"SC \"ALFA\" SRL\",\"7\"\n"}
- {name: a file cut off inside a cell, text: "\"firma\",\"oras\",\"n\"\n\"Beta\",\"Arad\",\"120\"\n\"Gama\",\"Cluj\",\"31\"\n\"Alfa\",\"Deva\",\"12",
   rows: [[Beta, Arad, 120], [Gama, Cluj, 31]], at: [4]}
- {name: a short table above a long tail of empty rows, count: 3, codes: [total_row, note_row], report: {padding_rows_dropped: 65001},
   text: [["Zona;Femei;Barbati\nROMANIA;6007;6549\nAlba;2546;3144\nArad;1361;1498\nCluj;2100;1907\n;;\nSursa: ANOFM;;\n", 1], [";;\n", 65000]]}
- {name: a header far down a long file, config: {format: {header_row: 200002}}, rows: [[Arad, 12], [Cluj, 300]],
   text: [["firma;n\n", 1], ["Alfa SRL;17\n", 200000], ["oras;m\nArad;12\nCluj;300\n", 1]]}
