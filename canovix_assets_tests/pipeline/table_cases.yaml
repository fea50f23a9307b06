# Cases of totals, packaging, headers, notes and units, in the form that cases.yaml describes.
#   input:  also the members of a ZIP. A sheet may have bold, strike and indent
#   result: also the sum and the unit of some column. With or_refused, a refusal is right too

- {name: a budget that states its money twice,
   text: "Bugetul pe anul 2021,,,\n,,,- mii lei -\nCapitol,Titlu,Denumire indicator,Program\n5001,,CHELTUIELI TOTAL,1580\n,10,Personal,910\n,20,Bunuri si servicii,470\n,71,Active,200\n5101,,Administratie,1130\n,10,Personal,730\n,20,Bunuri si servicii,280\n,71,Active,120\n6701,,Cultura,450\n,10,Personal,180\n,20,Bunuri si servicii,190\n,71,Active,80\n",
   sum: 1580,
   count: 6,
   unit: "mii lei"}
- {name: codes that show the tree,
   text: "idinstitutie,idparinte,sectiune,an,denumire,suma\n1,0,5101,2021,ADMINISTRATIE,11370\n1,1,510101,2021,CHELTUIELI CURENTE,10150\n1,1,510110,2021,Personal,7310\n1,1,510120,2021,Bunuri si servicii,2840\n1,1,510170,2021,CHELTUIELI DE CAPITAL,1220\n1,1,510171,2021,Active nefinanciare,1220\n2,0,5101,2021,ADMINISTRATIE,6905\n2,2,510101,2021,CHELTUIELI CURENTE,6475\n2,2,510110,2021,Personal,4560\n2,2,510120,2021,Bunuri si servicii,1915\n2,2,510170,2021,CHELTUIELI DE CAPITAL,430\n2,2,510171,2021,Active nefinanciare,430\n",
   sum: 18275,
   count: 6}
- {name: chapters with an only child,
   text: "Capitol,Titlu,Denumire,Program\n5101,,Administratie,11370\n,10,Personal,7310\n,20,Bunuri,4060\n5401,,Alte servicii,800\n,20,Bunuri,800\n6701,,Cultura,2150\n,01,Cheltuieli curente,2150\n,51,Transferuri,2150\n",
   sum: 14320,
   count: 4}
- {name: equal siblings after an only child,
   text: "Localitate,Locuitori\nJUDETUL ALFA,12240\nCOMUNA UNU,3200\nSATUL A,2100\nSATUL B,1100\nCOMUNA DOI,2000\nSATUL C,2000\nCOMUNA TREI,1640\nSATUL D,820\nSATUL E,820\nCOMUNA PATRU,5400\nSATUL F,4150\nSATUL G,1250\n",
   sum: 12240,
   count: 7}
- {name: an only child and no header,
   text: "JUDETUL A,15593,1009\nCOMUNA A0,7130,1018\nSAT A00,1474,1027\nSAT A01,2927,1036\nSAT A02,2729,1045\nCOMUNA A1,1034,1054\nSAT A10,1034,1063\nCOMUNA A2,7429,1072\nSAT A20,2015,1081\nSAT A21,2973,1090\nSAT A22,2441,1099\n",
   sum: 15593,
   count: 7}
- {name: a group that repeats its neighbour's figures,
   text: "Grupa,Total,Baieti,Fete\nRaionul Alfa,3331,1401,1930\n0-4,350,157,193\n5-9,655,186,469\n10-14,1126,273,853\n15-19,1200,785,415\nRaionul Beta,4005,1607,2398\n0-4,1077,357,720\n5-9,1038,317,721\n10-14,831,136,695\n15-19,1059,797,262\nRaionul Gama,4005,1607,2398\n0-4,1077,357,720\n5-9,1038,317,721\n10-14,831,136,695\n15-19,1059,797,262\nRaionul Delta,4949,2321,2628\n0-4,1294,541,753\n5-9,1342,502,840\n10-14,1101,621,480\n15-19,1212,657,555\n",
   sum: 16290,
   count: 16}
- {name: a total of zero,
   text: "Masura,Institutie,Alocare\nDrumuri,Ministerul A,41200\nPoduri,Ministerul A,17350\nTOTAL,Ministerul A,58550\nReforma legii,Ministerul B,0\nTOTAL,Ministerul B,0\nScoli,Ministerul C,23100\nCrese,Ministerul C,9480\nTOTAL,Ministerul C,32580\nTOTAL GENERAL,,91130\n",
   sum: 91130,
   count: 5}
- {name: totals printed out of their columns,
   text: "Scoala,Profesor,,Inscrisi,Admisi\nAlfa,Profesor A,,120,70\nAlfa,Profesor B,,230,110\nAlfa,Total,350,180,\nBeta,Profesor C,,410,205\nBeta,Profesor D,,150,65\nBeta,Total,560,270,\nGama,Profesor E,,310,125\nGama,Profesor F,,170,95\nGama,Total,480,220,\nTotal general,,1390,670,\n",
   sum: 1390,
   count: 6,
   or_refused: true}
- {name: the margins of a cube,
   text: "Judet,Zi,Grupa,Doze\nAlfa,2021-01-01,1,237\nAlfa,2021-01-01,2,682\nAlfa,2021-01-01,toate,919\nAlfa,2021-01-02,1,882\nAlfa,2021-01-02,2,164\nAlfa,2021-01-02,toate,1046\nAlfa,toate,1,1119\nAlfa,toate,2,846\nAlfa,toate,toate,1965\nBeta,2021-01-01,1,361\nBeta,2021-01-01,2,220\nBeta,2021-01-01,toate,581\nBeta,2021-01-02,1,607\nBeta,2021-01-02,2,879\nBeta,2021-01-02,toate,1486\nBeta,toate,1,968\nBeta,toate,2,1099\nBeta,toate,toate,2067\ntoate,2021-01-01,1,598\ntoate,2021-01-01,2,902\ntoate,2021-01-01,toate,1500\ntoate,2021-01-02,1,1489\ntoate,2021-01-02,2,1043\ntoate,2021-01-02,toate,2532\ntoate,toate,1,2087\ntoate,toate,2,1945\ntoate,toate,toate,4032\n",
   sum: 4032,
   count: 8}
- {name: chance sums in a list of contracts,
   text: "Contract,Beneficiar,Valoare totala,Valoare FE,TVA\nK-088,Comuna Z,1689919.00,1420100.00,269819.00\nK-101,Comuna A,1024590.00,861000.00,163590.00\nK-114,Comuna B,1306977.00,1098300.00,208677.00\nK-127,Comuna C,1544382.00,1297800.00,246582.00\nK-140,Comuna D,3875949.00,3257100.00,618849.00\nK-153,Comuna E,754698.00,634200.00,120498.00\nK-166,Comuna F,1776789.00,1493100.00,283689.00\nK-179,Comuna G,1222011.00,1026900.00,195111.00\nK-192,Comuna H,3753498.00,3154200.00,599298.00\nK-205,Comuna I,1011500.00,850000.00,161500.00\nK-218,Comuna J,2320619.00,1950100.00,370519.00\nK-231,Comuna K,891667.00,749300.00,142367.00\n",
   count: 12}
- {name: only one column of three adds up,
   text: "Angajator;Populatie;Posturi aprobate;Posturi ocupate\nCJ Nord;61840;310;244\nValea Mare;40215;280;251\nDealu;13390;85;71\nLunca;8235;52;47\nCJ Sud;52777;295;230\nCampia;35120;240;222\nIzvoru;11406;77;60\nPoiana;6251;41;39\n",
   count: 8}
- {name: parts of a row in a long table,
   text: [["Indicator;Suma\n", 1], ["Impozit pe clădiri;55310\ndin care: persoane juridice;20114\nTaxa pe teren;4807\n", 20000]],
   count: 40000,
   sum: 1202340000}
- {name: a total and a mean under a long table,
   text: [["Firma;Suma\n", 1], ["Morarul SA;1204\nLactis SRL;3391\nTextila SRL;877\n", 20000], ["Total;109440000\nMedia;1824\n", 1]],
   count: 60000}
- {name: served rows that far exceed the stated total,
   gate: "default",
   or_refused: true,
   sum: 90417,
   text: "Program;Suma\nDrumuri;41208\nPoduri;17356\nLucrări la drumuri și poduri, estimat;61950\nȘcoli;23104\nCreșe;8749\nTOTAL GENERAL;90417\n"}
- {name: the same table twice in an archive,
   members: {"somaj.csv": "Localitate;Someri\nComuna A;2301\nComuna B;1133\nComuna C;4279\nComuna D;2031\nComuna E;8217\nComuna F;7464\nComuna G;7837\nComuna H;6319\nComuna I;3539\nComuna J;1637\nComuna K;8093\nComuna L;564\n", "somaj (1).csv": "Localitate;Someri\nComuna A;2301\nComuna B;1133\nComuna C;4279\nComuna D;2031\nComuna E;8217\nComuna F;7464\nComuna G;7837\nComuna H;6319\nComuna I;3539\nComuna J;1637\nComuna K;8093\nComuna L;564\n"},
   sum: 53414}
- {name: a correction beside its original in an archive,
   members: {"somaj.csv": "Localitate;Someri\nComuna A;2301\nComuna B;1133\nComuna C;4279\nComuna D;2031\nComuna E;8217\nComuna F;7464\nComuna G;7837\nComuna H;6319\nComuna I;3539\nComuna J;1637\nComuna K;8093\nComuna L;564\n", "somaj_rectificat.csv": "Localitate;Someri\nComuna A;2301\nComuna B;1133\nComuna C;4279\nComuna D;2036\nComuna E;8217\nComuna F;7464\nComuna G;7837\nComuna H;6319\nComuna I;3539\nComuna J;1637\nComuna K;8093\nComuna L;564\n"},
   sum: 53419}
- {name: a sheet with another declared spelling,
   config: {"columns": [{"name": "loc", "source": "Localitate"}, {"name": "n", "source": ["Someri", "Nr. someri"], "type": "integer"}]},
   sheets: {"Alba": [["Localitate", "Someri"], ["Comuna A", 2301], ["Comuna B", 1133], ["Comuna C", 4279], ["Comuna D", 2031], ["Comuna E", 8217], ["Comuna F", 7464]], "Arad": [["Localitate", "Nr. someri"], ["Comuna G", 7837], ["Comuna H", 6319], ["Comuna I", 3539], ["Comuna J", 1637], ["Comuna K", 8093], ["Comuna L", 564]]},
   sum: 53414}
- {name: sheets of different measures under one header,
   sheets: {"teste": [["Număr de teste"], ["Judet", "Ianuarie", "Februarie"], ["Alba", 1204, 1377], ["Arad", 2011, 2260], ["Cluj", 5120, 4988]], "decese": [["Număr de decese"], ["Judet", "Ianuarie", "Februarie"], ["Alba", 12, 9], ["Arad", 21, 17], ["Cluj", 33, 40]]},
   count: 3,
   sum: 8335}
- {name: a table that runs on past last_row,
   gate: "default",
   refused: true,
   config: {"format": {"header_row": 1, "last_row": 4}},
   text: "Drog;Admiteri\nCanabis;1841\nHeroină;763\nCocaină;219\nAmfetamine;145\nSedative;88\nTOTAL;3056\n"}
- {name: a header in two languages,
   text: "Nr. cont;Descriere\nAccount no.;Description\n1012;Capital subscris\n2131;Echipamente\n4011;Furnizori\n5121;Conturi la bănci\n",
   count: 4}
- {name: a legend has no header,
   text: "CUI;CUI\nCAEN;CAEN\nActive;i1\nDatorii;i2\nVenituri;i3\n",
   count: 5}
- {name: blank rows in a list of codes,
   text: "5000.01.01,\n5037.02,XX-I-s-B-00101\n5074.03,\n5111.04,\n5148.05.01,XX-I-s-B-00104\n5185.06,\n5222.07,\n5259.08,XX-I-s-B-00107\n5296.09.01,\n5333.01,\n5370.02,XX-I-s-B-00110\n5407.03,\n,\n,\n6100.03.01,XX-I-m-A-00065.01\n5481.05,XX-I-s-B-00113\n5518.06,\n5555.07,\n5592.08.01,XX-I-s-B-00116\n5629.09,\n5666.01,\n5703.02,XX-I-s-B-00119\n5740.03.01,\n5777.04,\n5814.05,XX-I-s-B-00122\n5851.06,\n",
   count: 24}
- {name: a label given once for its group,
   text: "judet,an,cheltuieli\nAlba,2019,1204\n,2020,1377\n,2021,1519\nArad,2019,2011\n,2020,2260\n,2021,2348\n",
   last: ["Arad", 2021, 2348],
   count: 6}
- {name: a label wrapped over two rows,
   text: ",,,,persoane\n,2019,,20201),\n,Masculin,Feminin,Masculin,Feminin\nTotal,1500,1320,1610,1400\nAccidente de munca,400,120,410,130\nAfectiuni ale pielii si ale,,,,\ntesutului moale,600,700,650,720\nAlte cauze,500,500,550,550\n1) Date provizorii.,,,,\n",
   rows: [["Accidente de munca", 400, 120, 410, 130], ["Afectiuni ale pielii si ale tesutului moale", 600, 700, 650, 720], ["Alte cauze", 500, 500, 550, 550]]}
- {name: a key to the marks straight under the rows,
   text: "Judet;2022;2023\nAlba;1204;1377\nArad;2011;2260\nCluj;5120;4988\np : date provizorii;;\nr : date revizuite;;\n",
   count: 3}
- {name: a numbered note over two cells,
   text: "Sector;2022;2023\nIndustrie;1204;1377\nComerț;2011;2260\nServicii;5120;4988\n1;Fără activitățile agențiilor de turism și ale asociațiilor.;\n",
   count: 3}
- {name: notes under a table of two columns,
   text: "Anul;Locuitori\n1992;22810\n2002;21680\n2011;20121\n(1) Populația după reședința obișnuită, la data recensământului.;\n",
   count: 3}
- {name: the header again with other years, gate: default, refused: true,
   text: "Judet;2019;2020\nAlba;2546;3144\nArad;1361;1498\nCluj;1907;2100\n;;\nJudet;2021;2022\nAlba;2611;3010\nArad;1402;1377\nCluj;1850;2240\n"}
- {name: parts set in by cell formatting, bold: ["A2:B2", "A6:B6"], indent: {"A3:A5": 1, "A7:A8": 1},
   sheets: {S: [[Categorie, Posturi], [Medici, 47], [Primari, 12], [Specialiști, 26], [Rezidenți, 9], [Asistenți, 83], [Principali, 61], [Debutanți, 22]]},
   count: 5, codes: [total_row, total_row], at: [2, 6]}
- {name: a struck row that the total leaves out, strike: ["A4:B4"],
   sheets: {S: [[Beneficiar, Suma], [Asociația Brazda, 18412], [Clubul Avântul, 52175], [Fundația Zorile, 49930], [Corul Armonia, 3391], [TOTAL, 73978]]},
   rows: [[Asociația Brazda, 18412], [Clubul Avântul, 52175], [Corul Armonia, 3391]]}
- {name: a sheet named as notes that has the declared columns, gate: default, refused: true, config: {columns: [{name: loc, source: Localitate}, {name: n, source: Someri, type: integer}]},
   sheets: {A: [[Localitate, Someri], [Unu, 2301], [Doi, 1133]], Informatii noi: [[Localitate, Someri, Obs], [Trei, 4279, x], [Patru, 2031, y]]}}
- {name: the declared columns in a sheet's second table, gate: default, refused: true, config: {columns: [{name: loc, source: Localitate}, {name: n, source: Someri, type: integer}]},
   sheets: {A: [[Localitate, Someri], [Unu, 2301], [Doi, 1133]], B: [[Buget], [Program, Lei, Euro], [Drumuri, 500, 100], [Poduri, 1000, 200], [], [Lista], [Localitate, Someri], [Trei, 4279], [Patru, 2031]]}}
- {name: the declared columns in a member that cannot be loaded, gate: default, refused: true, config: {columns: [{name: loc, source: Localitate}, {name: n, source: Someri, type: integer}]},
   members: {"a.csv": "Localitate;Someri\nUnu;2301\nDoi;1133\n", "b.txt": "Localitate;Someri\nTrei;4279\nPatru;2031\n;\nBuget;\nProgram;Lei\nDrumuri;400\nPoduri;900\n"}}
- {name: a header again in Hungarian,
   text: "Denumire;Adresa;Localitate\nMegnevezés;Cím;Település\nScoala 1;Str. Mare 4;Ciuc\nScoala 2;Str. Mica 9;Odorhei\nLiceul 3;Bd. Garii 1;Toplita\nGradinita 5;Str. Noua 2;Balan\n", count: 4}
- {name: a header again in Russian,
   text: "Raion;Cod\nРайон;Код\nCahul;1700\nOrhei;6400\nSoroca;7800\n", count: 3}
- {name: a header again in English over words,
   text: "Denumire;Țara;Oraș\nName;Country;City\nAlfa;Romania;Arad\nBeta;Franta;Paris\nGama;Italia;Roma\n", count: 3}
- {name: a legend whose first lines are words,
   text: "DEN;DEN\nCifra de afaceri;I13\nProfit net;I18\nPierdere;I19\nSalariati;I20\n", count: 5}
- {name: a remark is not copied down,
   text: "Firma;Observatii;Suma\nAlfa;reziliat;104\nBeta;;377\nGama;;519\nDelta;suspendat;211\nEpsilon;;260\n", last: [Epsilon, null, 260]}
- {name: a wrapped label whose first line has the amounts,
   text: "Activitate;2021;2022\nAgricultura;120;131\nProductia si furnizarea de;57;60\nenergie electrica;;\nConstructii;410;398\nComert;77;91\n", rows: [[Agricultura, 120, 131], [Productia si furnizarea de energie electrica, 57, 60], [Constructii, 410, 398], [Comert, 77, 91]]}
- {name: a key to a colon and a letter,
   text: "Tara;2022;2023\nAustria;104;137\nBelgia;201;:\nCehia;512;498\n: = lipsă date;;\ne - estimat;;\n", count: 3}
- {name: a sentence under two columns,
   text: "Luna;Turisti\nIanuarie;22810\nFebruarie;21680\nMartie;20121\nDatele pentru martie vor fi revizuite în iunie.;\n", count: 3}
- {name: a second header straight under two columns, gate: default, refused: true,
   text: [["Drog;Admiteri\n", 1], ["Canabis;1841\nHeroină;763\nCocaină;219\n", 8], ["Oraș;Internări\nArad;12\nCluj;31\nDej;7\n", 1]]}
- {name: tax ids written with spaces,
   text: "Firma;Cod fiscal\nAlfa SRL;14 399 840\nBeta SA;6 859 662\nGama SRL;361 579\n", last: [Gama SRL, "361579"]}
- {name: a code with zeros at both ends in its format, formats: {"A2:A4": "00.00"},
   sheets: {S: [[Cod indicator, Denumire, Suma], [7.02, Impozit, 120], [16.1, Taxa, 3400], [4.2, Cote, 56]]}, rows: [["07.02", Impozit, 120], ["16.10", Taxa, 3400], ["04.20", Cote, 56]]}
- {name: a count of persons,
   text: "Populatia pe judete;\n- număr persoane -;\nJudet;Total\nAlba;120\nArad;3400\n", unit: persoane}
- {name: a unit inside the caption,
   text: "Situatia (mii lei) la 31.12.2023;;\nCapitol;Plan;Realizat\nSanatate;120;100\nCultura;3400;3100\n", unit: mii lei}
- {name: a unit that opens the header,
   text: "Judet;Mii lei 2022;Mii lei 2023\nAlba;120;100\nArad;3400;3100\n", unit: mii lei}
- {name: a unit inside the header,
   text: "Judet;Valoare (mii lei) 2022;Valoare (mii lei) 2023\nAlba;120;100\nArad;3400;3100\n", unit: mii lei}
- {name: a unit with no space,
   text: "Buget;;\n-miilei-;;\nRamura;2022;2023\nIndustrie;120;100\nComert;3400;3100\n", unit: mii lei}
- {name: a unit of energy,
   text: "Consum;;\n(MWh);;\nOras;2022;2023\nArad;120;100\nDej;3400;3100\n", unit: MWh}
- {name: a unit with a footnote,
   text: "Buget;;\nmii lei 1);;\nRamura;2022;2023\nIndustrie;120;100\nComert;3400;3100\n", unit: mii lei}
- {name: a stated currency,
   text: "Buget;;\nMoneda: EUR;;\nRamura;2022;2023\nIndustrie;120;100\nComert;3400;3100\n", unit: EUR}
- {name: thousands of a currency sign,
   text: "Buget;;\n(mii €);;\nRamura;2022;2023\nIndustrie;120;100\nComert;3400;3100\n", unit: mii EUR}
- {name: only a header of years, gate: default, refused: true, text: "judet;2022;2023\n"}
- {name: a header over a legend,
   text: "Denumire;Cod\nActive;I1\nStocuri;I3\nCreante;I4\n", count: 3}
- {name: a first record in English is no header,
   text: "Cuvant;Traducere\nname;nume\ncity;oras\nyear;an\n", count: 3}
- {name: a key to a dash and dots,
   text: "Judet;2022;2023\nAlba;1204;1377\nArad;2011;-\nCluj;5120;4988\n- nu este cazul;;\n... lipsă date;;\n", count: 3}
- {name: a key with its letters in brackets,
   text: "Judet;2022;2023\nAlba;1204;1377\nArad;2011;77\nCluj;5120;4988\n(p) date provizorii;;\n(r) date revizuite;;\n", count: 3}
- {name: a key in capitals,
   text: "Judet;2022;2023\nAlba;1204;1377\nArad;2011;77\nCluj;5120;4988\nP = Date provizorii;;\nR = Date revizuite;;\n", count: 3}
- {name: short numbered notes straight under the rows,
   text: "Sector;2022;2023\nIndustrie;1204;1377\nComerț;2011;2260\nServicii;5120;4988\n1;Date provizorii;\n2;Fără agricultură;\n", count: 3}
- {name: a remark under a column of years,
   text: "Anul;Nasteri\n1992;22810\n2002;21680\n2011;20121\nPopulația după reședința obișnuită;\n", count: 3}
- {name: a short label that runs on with a conjunction,
   text: "Cauza;M;F\nTumori;400;30\nBoli infectioase;;\nsi parazitare;600;41\nAlte cauze;77;5\n", rows: [[Tumori, 400, 30], [Boli infectioase si parazitare, 600, 41], [Alte cauze, 77, 5]]}
- {name: a label in capitals that breaks off,
   text: "Cauza;M;F\nTUMORI;400;30\nBOLI ALE PIELII SI ALE;;\nTESUTULUI MOALE;600;41\nALTE CAUZE;77;5\n", rows: [[TUMORI, 400, 30], [BOLI ALE PIELII SI ALE TESUTULUI MOALE, 600, 41], [ALTE CAUZE, 77, 5]]}
- {name: records with a space before each amount over a signature,
   text: "Judet, Femei, Barbati\nAlba, 1204 , 1377\nArad, 2011 , 77\nCluj, 5120 , 4988\nDolj, 310 , 95\n,,\nNume,Ana Rus,\n", sum: 8645, names: [county, women, men]}
- {name: a contact and a telephone under a narrow table,
   text: "Obiectiv;Valoare\nDrum;100\nPod;210\nParc;350\n;\nPersoana de contact;Ana Rus\nTelefon;258123456\n", count: 3, sum: 660}
- {name: a telephone bill is a record,
   text: "Cheltuiala;Suma\nApa;400\nGaz;310\nCurent;500\n;\nTelefon;700\n", count: 4, sum: 1910}
- {name: two signatures and a date under a narrow table,
   text: "Obiectiv;Valoare\nDrum;100\nPod;210\nParc;350\n;\nDirector executiv,;Întocmit,\nIon Popa;Ana Rus\n;\nData;12.03.2023\n", count: 3, sum: 660}
- {name: an exchange rate under the table,
   text: "Obiectiv;Lei;Euro\nDrum;100;20\nPod;210;42\nParc;350;70\n;;\nCurs euro;4,97;\n", count: 3, sum: 660}
- {name: a letterhead with numbers,
   text: "Comuna Bistra;;\nCUI;4562346;\nAnexa nr.;3;\nla HCL nr.;45;12.03.2023\n;;\nObiectiv;Buget;Credit\nDrum;100;15\nPod;210;25\nParc;350;45\n", count: 3, sum: 660}
- {name: column codes with gaps,
   text: "Nr;Denumire;Prevederi;Plati;Rest\n1;2;4;5;7\n1;Drum;100;90;10\n2;Pod;210;170;40\n3;Parc;350;220;130\n", count: 3, sum: 660}
- {name: numbers that divide a heading are no column codes,
   text: "Scoala;Clasa;;;;\n;1;2;3;4;5\nBistra;10;12;14;11;9\nCiugud;21;22;21;19;18\n", count: 2, names: [school, clasa_1, clasa_2]}
- {name: notes in Hungarian and Russian,
   text: "Megnevezés;Terv;Tény\nOktatás;100;91\nKultúra;210;183\nUtak;350;277\nForrás: Hivatal;;\nИсточник: примэрия;;\n", count: 3}
- {name: a list typed with spaces is not the title of the next table, gate: default, refused: true,
   text: "Nume, Oras, Nr\nAlfa, Dej, 4\nBeta, Aiud, 15\n,,\nJudet,Localitate,Total\nAlba,Aiud,17\nCluj,Dej,29\n"}
- {name: a header that names annexes is no letterhead,
   text: "Judet;Suma Anexa 1;Suma Anexa 2\n;;\nAlba;120;7\nArad;3400;9\n", names: [county, suma_anexa_1]}
- {name: the header again under another unit, gate: default, refused: true,
   text: "Cheltuieli;;\n;;mii lei\nSectia;2022;2023\nChirurgie;40;7\nPediatrie;25;4\n;;\n;;euro\nSectia;2022;2023\nChirurgie;8100;1400\nPediatrie;5050;800\n"}
- {name: the header again with one other year, gate: default, refused: true,
   text: "Cultura;2022\nGrau;100\nPorumb;230\nCultura;2023\nGrau;110\nPorumb;205\n"}
- {name: the header again with other months, gate: default, refused: true,
   text: "Cultura;ian;feb\nGrau;100;210\nPorumb;230;130\n;mar;apr\nGrau;110;220\nPorumb;205;135\n"}
- {name: the header again with other days, gate: default, refused: true,
   text: "Judet;01.05.2021;02.05.2021\nAlba;100;210\nArad;230;130\nJudet;03.05.2021;04.05.2021\nAlba;110;220\nArad;205;135\n"}
- {name: a table pasted twice, gate: default, refused: true,
   text: "Sectia;Paturi\nChirurgie;40\nPediatrie;25\nSectia;Paturi\nChirurgie;40\nPediatrie;25\n"}
