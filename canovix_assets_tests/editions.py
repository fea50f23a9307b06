"""Small editions whose every row says which edition it is from."""

COLUMNS = [
    {"name": "name", "required": True},
    {"name": "amount", "type": "integer", "required": True},
]


def edition(amount, rows=4, broken=0):
    lines = [f"item{row},{'bad' if row < broken else amount}" for row in range(rows)]
    return "\n".join(["name,amount", *lines, ""])


def loaded(project, kind, amounts, dataset_id="d", **keys):
    """Configure a dataset and load an edition for each release."""
    project.config(dataset_id, **{"releases": kind, "columns": COLUMNS, **keys})
    for release, amount in amounts.items():
        project.write(f"data/{dataset_id}/{release}.csv", edition(amount))
    assert {outcome.status for outcome in project.ingest(dataset_id)} == {"published"}


def statuses(outcomes):
    return {outcome.release: outcome.status for outcome in outcomes}


def served(project, table="silver.d"):
    return dict(project.query(f"SELECT DISTINCT _release, amount FROM {table}"))
