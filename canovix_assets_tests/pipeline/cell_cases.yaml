# Cases of cells and dialects, in the form that cases.yaml describes. A sheet may also have formats and merge_keep.

# Values
- {name: the tails of binary fractions,
   gate: "default",
   text: "Anunt,CUI,Valoare estimata\nA1,RO123456,1500000000\nA2,7654321.0,120.099999999999994315658113919198513031005859375\nA3,RO234567,43000\nA4,8765432.0,806.6100000000000136424205265939235687255859375\n",
   rows: [["A1", "RO123456", 1500000000], ["A2", "7654321", 120.1], ["A3", "RO234567", 43000], ["A4", "8765432", 806.61]]}
- {name: lists of numbers are not decimals,
   text: [["Comuna;Sectii\n", 1], ["Podu Nou;4\nDealu Mic;7\nValea Lină;2\n", 100], ["Lunca;1,2\nIzvoru;3,4\nMăgura;1,2,3\n", 1]],
   last: ["Măgura", "1,2,3"]}
- {name: a date with the year first and an hour,
   text: "Statie,Data,Temperatura\nA,2020/03/01 00,4.5\nA,2020/03/02 00,5.1\nA,2020/03/13 00,-.5\n",
   types: {"statie": "text", "data": "date", "temperatura": "decimal"},
   last: [A, 2020-03-13, -0.5]}
- {name: serial numbers under a date's header,
   text: "Data platii;Suma\n45355;1250,50\n45366;18400\n45372;320,75\n",
   last: [2024-03-21, 320.75]}
- {name: tax ids written with thousands marks,
   text: "Firma;CUI\nAlfa SRL;14.399.840\nBeta SA;6.859.662\nGama SRL;361.579\n",
   last: ["Gama SRL", "361579"]}
- {name: a register number is not a personal number,
   text: "Firma;Cod inmatriculare\nAlfa SRL;J40/15812/2017\nBeta SA;J12/904/2009\nGama SRL;J2021001010407\n",
   last: ["Gama SRL", "J2021001010407"]}

# What a cell's number format says
- {name: percent cells beside a typed percentage, formats: {"B2:B6": "0.0%"},
   config: {columns: [{name: comuna, type: text}, {name: grad, type: decimal, unit: "%"}]},
   sheets: {S: [[Comuna, Grad], [Valea Lină, 0.874], [Podu Nou, "91,2%"], [Dealu Mic, 0.65], [Lunca Veche, 1], [Izvoru Alb, 0.703]]},
   rows: [[Valea Lină, 87.4], [Podu Nou, 91.2], [Dealu Mic, 65], [Lunca Veche, 100], [Izvoru Alb, 70.3]]}
- {name: percent cells among plain numbers, formats: {"B3:B3": "0.0%", "B5:B5": "0.0%"},
   sheets: {S: [[Judet, Promovabilitate (%)], [Alba, 78.4], [Arad, 0.712], [Bihor, 80.1], [Cluj, 0.889], [Dolj, 69.5]]},
   rows: [[Alba, 78.4], [Arad, 71.2], [Bihor, 80.1], [Cluj, 88.9], [Dolj, 69.5]]}
- {name: percent cells under a header in percent, formats: {"B2:B4": "0.0%"},
   sheets: {S: [[Judet, Rata (%)], [Alba, 0.035], [Arad, 0.012], [Vaslui, 0.084]]}, rows: [[Alba, 3.5], [Arad, 1.2], [Vaslui, 8.4]]}
- {name: a format that shows thousands under a header in thousands, formats: {"B2:B4": "#,##0,"},
   sheets: {S: [[Program, Buget (mii lei)], [Drumuri, 4812000], [Școli, 935000], [Iluminat, 127000]]}, rows: [[Drumuri, 4812], [Școli, 935], [Iluminat, 127]]}
- {name: another currency only in the format, formats: {"B2:B3": "#,##0.00 \"lei\"", "B4:B4": "#,##0.00 [$€-1]", "B5:B5": "#,##0.00 \"lei\""},
   config: {columns: [{name: contract, type: text}, {name: valoare, type: decimal, unit: lei}]},
   sheets: {S: [[Contract, Valoare], [Pod, 18400], [Drum, 52175], [Studiu, 9000], [Parc, 3390]]}, rows: [[Pod, 18400], [Drum, 52175], [Studiu, null], [Parc, 3390]]}
- {name: a code whose last zero is in the format, formats: {"A2:A5": "0.00"},
   sheets: {S: [[Cod CAEN, Denumire], [10.11, Abatoare], [10.2, Pește], [47.3, Carburanți], [47.11, Magazine]]},
   rows: [["10.11", Abatoare], ["10.20", Pește], ["47.30", Carburanți], ["47.11", Magazine]]}
- {name: a code whose first zero is in a mask, formats: {"A2:A4": "00\\.00\\.00"},
   sheets: {S: [[Cod, Denumire, Suma], [70201, Impozit pe clădiri, 120], [160202, Taxa auto, 3400], [40201, Cote defalcate, 56]]},
   rows: [["07.02.01", Impozit pe clădiri, 120], ["16.02.02", Taxa auto, 3400], ["04.02.01", Cote defalcate, 56]]}

# Digits that do not belong to the number
- {name: two amounts on two lines of a cell, types: {contract: text, valoare: integer},
   sheets: {S: [[Contract, Valoare], [Pod, 18400], [Drum, "215\n340"], [Parc, 3390], [Școală, 720]]}, rows: [[Pod, 18400], [Drum, null], [Parc, 3390], [Școală, 720]]}
- {name: a raised footnote digit in a web table, config: {columns: [{name: spital, type: text}, {name: paturi, type: integer, max: 999}]},
   text: "<html><body><table><tr><th>Spital</th><th>Paturi</th></tr><tr><td>Municipal</td><td>840</td></tr><tr><td>Orășenesc</td><td>215<sup>1</sup></td></tr><tr><td>Clinic</td><td>390</td></tr></table></body></html>",
   count: 3, codes: []}
- {name: a hidden sort key in a web table,
   text: "<html><body><table><tr><th>Judet</th><th>Paturi</th></tr><tr><td>Alba</td><td><span style=\"display:none\">2</span>1840</td></tr><tr><td>Arad</td><td><span style=\"display:none\">1</span>215</td></tr><tr><td>Bihor</td><td><span style=\"display:none\">3</span>3390</td></tr></table></body></html>",
   rows: [[Alba, 1840], [Arad, 215], [Bihor, 3390]]}
- {name: invoice numbers that a spreadsheet cut short, text: "Furnizor;Factura;Suma\nLumina SRL;2,02403E+11;14,5\nApa Vest SA;2,02403E+11;8,2\nCurier SRL;202404000317;31\n",
   rows: [[Lumina SRL, "2,02403E+11", 14.5], [Apa Vest SA, "2,02403E+11", 8.2], [Curier SRL, "202404000317", 31]]}
- {name: losses in parentheses, gate: default, config: {columns: [{name: firma, type: text}, {name: rezultat, source: "Profit/(pierdere)", type: decimal}]},
   text: "Firma;Profit/(pierdere)\nMorarul SA;12.450,30\nTextila Nord SRL;(3.208,75)\nLactis SRL;870,00\nFeroviar SA;(41,10)\n",
   rows: [[Morarul SA, 12450.3], [Textila Nord SRL, -3208.75], [Lactis SRL, 870], [Feroviar SA, -41.1]]}

# Dates
# A register in date order, opened in an American Excel: days up to 12 became months, and the later days stayed text.
- {name: a spreadsheet swapped the days it could, formats: {"B2:B17": "mm-dd-yy"},
   sheets: {S: [[Autorizatie, Data emiterii], [A1, 2024-01-03], [A2, 2024-05-03], [A3, 2024-07-03], [A4, 2024-11-03], [A5, "13/03/2024"], [A6, "19/03/2024"], [A7, "22/03/2024"], [A8, "27/03/2024"],
                [A9, 2024-02-04], [A10, 2024-08-04], [A11, 2024-09-04], [A12, 2024-12-04], [A13, "15/04/2024"], [A14, "18/04/2024"], [A15, "24/04/2024"], [A16, "29/04/2024"]]},
   count: 16, first: [A1, 2024-03-01], last: [A16, 2024-04-29]}
- {name: nobody is born in the future, text: "Dosar;Data nasterii\nD1;14.03.34\nD2;02.11.48\nD3;27.06.35\nD4;09.01.52\n",
   rows: [[D1, 1934-03-14], [D2, 1948-11-02], [D3, 1935-06-27], [D4, 1952-01-09]]}
- {name: a concession does not end before it starts, text: "Contract;Data inceput;Data expirare\nC1;14.03.19;14.03.44\nC2;02.11.08;02.11.57\nC3;27.06.21;27.06.31\n",
   rows: [[C1, 2019-03-14, 2044-03-14], [C2, 2008-11-02, 2057-11-02], [C3, 2021-06-27, 2031-06-27]]}
- {name: a year typed into a date cell, formats: {"B2:B4": "dd.mm.yyyy"}, types: {cladire: text, data_receptiei: date},
   sheets: {S: [[Cladire, Data receptiei], [Școala, 2019-04-12], [Căminul, 1978], [Dispensarul, 2008-10-01]]},
   rows: [[Școala, 2019-04-12], [Căminul, null], [Dispensarul, 2008-10-01]]}

# Letters
- {name: the DOS code page, encoding: cp852, text: "Localitate;Locuitori\nBrăila;154\nPiteşti;141\nConstanţa;263\nIaşi;271\n",
   rows: [[Brăila, 154], [Piteşti, 141], [Constanţa, 263], [Iaşi, 271]]}
- {name: decomposed accents are the same letters, gate: default, config: {columns: [{name: oras, type: text, allowed: [Brăila, Iași]}, {name: n, type: integer}]},
   text: "oras;n\nBrăila;1\nBra\u0306ila;20\nIas\u0326i;300\n", count: 3, codes: []}

# Dialects and struck text
- {name: fixed widths with decimal commas,
   text: "JUDET       COMUNA          SUPRAFATA\nAlba        Valea Lina        1204,50\nAlba        Podu Nou           877,25\nSatu Mare   Dealu Mic        15310,00\nCluj        Lunca Veche         96,75\n",
   rows: [[Alba, Valea Lina, 1204.5], [Alba, Podu Nou, 877.25], [Satu Mare, Dealu Mic, 15310], [Cluj, Lunca Veche, 96.75]]}
- {name: a raised footnote digit in a workbook, config: {columns: [{name: spital, type: text}, {name: paturi, type: integer, max: 999}]},
   sheets: {S: [[Spital, Paturi], [Municipal, 840], [Orășenesc, {rich: [["215", ""], ["1", sup]]}], [Clinic, 390]]}, count: 3, codes: []}
- {name: an old amount struck out inside the cell, config: {columns: [{name: beneficiar, type: text}, {name: suma, type: integer, max: 99999}]},
   sheets: {S: [[Beneficiar, Suma], [Asociația Brazda, 18412], [Clubul Avântul, {rich: [["450", strike], [" 380", ""]]}], [Fundația Zorile, 49930]]}, count: 3, codes: []}
- {name: an amount left under a merge, merge_keep: ["C2:C3"],
   sheets: {S: [[Contract, Furnizor, Valoare], [C1, Drumuri Vest SRL, 51240], [C1, Poduri Est SA, 51240], [C2, Lumina SRL, 7315]]},
   rows: [[C1, Drumuri Vest SRL, 51240], [C1, Poduri Est SA, null], [C2, Lumina SRL, 7315]]}

# Units
- {name: some amounts say lei, gate: default, types: {k: text, v: integer}, text: "k;v\na;120\nb;1039595 lei\nc;7 RON\nd;55\n",
   rows: [[a, 120], [b, 1039595], [c, 7], [d, 55]]}
- {name: some inferred amounts say lei, text: "k;suma\na;120,5\nb;1039595 lei\nc;55\n", rows: [[a, 120.5], [b, 1039595], [c, 55]]}
- {name: lei are not the euro of the header, types: {k: text, suma_euro: integer}, text: "k;Suma (euro)\na;120\nb;900 lei\nc;7 €\n",
   rows: [[a, 120], [b, null], [c, 7]]}
- {name: lei are not thousands of lei, types: {k: text, suma_mii_lei: integer}, text: "k;Suma (mii lei)\na;120\nb;900 lei\n", rows: [[a, 120], [b, null]]}
- {name: a doubtful estimate is no loss, types: {k: text, someri: integer}, text: "k;someri\na;120\nb;(415)\n", rows: [[a, 120], [b, null]]}
- {name: a number that was cut short is no integer, types: {k: text, v: integer}, text: "k;v\na;2,02403E+11\nb;1.5E+3\n", rows: [[a, null], [b, 1500]]}

# Values with two readings
- {name: the config names the decimal mark, text: "k;v\na;966.868\n", rows: [[a, 966868]],
   config: {columns: [{name: k}, {name: v, type: decimal, decimal_mark: ","}]}}
- {name: the config names the order of dates, text: "k;d\na;03/04/2024\n", rows: [[a, 2024-03-04]],
   config: {columns: [{name: k}, {name: d, type: date, date_order: month_first}]}}
- {name: dates written both ways, refused: true, types: {k: text, d: date}, text: "k;d\na;13/04/2024\nb;04/15/2024\nc;03/04/2024\n"}
- {name: fixed widths under a title and a ruler, count: 4, last: [Cluj, null, 96],
   text: "Suprafete pe comune\n\nJUDET      COMUNA       HA\n---------- ---------- ----\nAlba       Valea Lina 1204\nAlba       Podu Nou    877\nSatu Mare  Dealu Mic   310\nCluj                    96\n"}
- {name: a comma that delimits is no decimal mark, text: "k,suma\na,\"448,087\"\nb,\"3,504\"\n", rows: [[a, 448087], [b, 3504]]}
- {name: small values stay in doubt whatever the delimiter, text: "k,pret\na,\"4,975\"\nb,\"5,499\"\n", rows: [[a, "4,975"], [b, "5,499"]]}
- {name: lei are not the thousands of lei in the title, types: {program: text, suma: integer},
   text: "Bugetul pe anul 2021;\n;- mii lei -\nProgram;Suma\nDrumuri;120\nPoduri;900 lei\nParcuri;47\n", rows: [[Drumuri, 120], [Poduri, null], [Parcuri, 47]]}
- {name: a format that names its scale, formats: {"B2:B4": "#,##0, \"mii lei\""}, unit: mii lei,
   sheets: {S: [[Program, Buget], [Drumuri, 4812000], [Școli, 935000], [Iluminat, 127500]]}, rows: [[Drumuri, 4812], [Școli, 935], [Iluminat, 127.5]]}
- {name: a format that names a scale and applies none, formats: {"B2:B4": "#,##0 \"mil. euro\""}, unit: milioane EUR,
   sheets: {S: [[Program, Buget], [Drumuri, 4812], [Școli, 935], [Iluminat, 127]]}, rows: [[Drumuri, 4812], [Școli, 935], [Iluminat, 127]]}
- {name: thousands of lei are not lei, types: {k: text, suma_lei: integer}, text: "k;Suma (lei)\na;120\nb;900 mii lei\n", rows: [[a, 120], [b, null]]}
- {name: francs among lei in the format, formats: {"B2:B4": "#,##0 \"lei\"", "B5:B5": "#,##0 [$CHF-807]"},
   config: {columns: [{name: contract, type: text}, {name: suma, type: integer, unit: lei}]},
   sheets: {S: [[Contract, Suma], [Pod, 45], [Drum, 92], [Parc, 300], [Studiu, 7]]}, rows: [[Pod, 45], [Drum, 92], [Parc, 300], [Studiu, null]]}
- {name: a minus that is only in the format, formats: {"B3:B3": "\\-#,##0"},
   sheets: {S: [[Cont, Suma], [Incasari, 450], [Plati, 92]]}, rows: [[Incasari, 450], [Plati, -92]]}
