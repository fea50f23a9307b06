from decimal import Decimal

from canovix_assets.store import catalog

COLUMNS = [
    {"name": "county"},
    {"name": "form"},
    {"name": "amount", "type": "decimal"},
    {"name": "tax_id", "type": "integer"},
    {"name": "batch", "token": r"batch(\d+)", "type": "integer"},
    {"name": "plate", "from": "county", "canonical": "county"},
    {"name": "form_name", "from": "form", "labels": "forms.csv"},
    {"name": "lei", "from": "amount", "convert": {"from": "mii lei", "to": "lei"}},
    {"name": "millions", "from": "lei", "convert": {"from": "lei", "to": "mil. lei"}},
    {"name": "cui", "from": "tax_id", "canonical": "cui"},
]


def test_transforms_add_columns_report_misses_and_follow_their_files(project):
    project.write("forms.csv", "N/A,none\nSA,company\n")
    project.write("data/firms/batch07.csv", "county;form;amount;tax_id\nJud. Cluj;N/A;1,234;18547290\nBra;SA;0,5;11\n")
    project.config("firms", columns=COLUMNS, key=["batch", "county"])
    project.ingest("firms")
    assert project.query("SELECT batch, plate, form_name, lei, millions, cui FROM silver.firms ORDER BY _row") == [
        (7, "CJ", "none", 1234, Decimal("0.001234"), "18547290"),
        (7, None, "company", 500, Decimal("0.0005"), None),
    ]
    assert catalog.served_report(project.home, "firms")["columns"]["plate"]["misses"] == [{"value": "Bra", "rows": 1}]

    project.write("_counties.csv", "BV,Bra\n")
    project.ingest("firms")
    assert project.query("SELECT plate FROM silver.firms ORDER BY _row") == [("CJ",), ("BV",)]
