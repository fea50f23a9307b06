"""A small dataset with every type, awkward names and awkward text, in two files."""

COLUMNS = [
    {"name": "id", "type": "integer"},
    {"name": "county"},
    {"name": "note"},
    {"name": "amount", "type": "decimal"},
    {"name": "day", "type": "date"},
    {"name": "seen", "type": "timestamp"},
    {"name": "open", "type": "boolean"},
    {"name": "limit", "type": "integer"},
    {"name": "count", "type": "integer"},
    {"name": "file_index", "type": "integer"},
]
HEADER = ";".join(column["name"] for column in COLUMNS)
SCRIPT = "<script>alert(1)</script>"
FILES = {
    "a.csv": f"""1;Iași;100% sure;0.10;2024-01-01;2024-01-01 09:30:00;da;5;1;9
2;Iaşi;a_b;0.20;2024-01-02;2024-01-01 23:00:00;nu;5;1;9
3;IASI;{SCRIPT};12345678901234567890.12;2024-01-03;2024-01-02 00:00:00;da;6;2;9
4;Iași;=1+1;;;;;;2;9""",
    "b.csv": """5;Cluj;O'Neil, Ana;-1.50;2024-02-01;2024-02-01 10:00:00;nu;7;2;9
6;;Brașov road;2.00;2024-02-02;2024-02-02 10:00:00;da;7;3;9
7;Argeș;;2.00;2024-02-03;2024-02-03 10:00:00;da;7;3;9""",
}


def load_towns(project):
    project.config("towns", columns=COLUMNS, format={"header_row": 1})
    for name, rows in FILES.items():
        project.write(f"data/towns/{name}", f"{HEADER}\n{rows}\n")
    assert [outcome.status for outcome in project.ingest("towns")] == ["published"]
