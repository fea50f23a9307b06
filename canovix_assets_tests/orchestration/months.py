"""A small monthly table, sound or broken."""

COLUMNS = [{"name": "county", "source": "judet"}, {"name": "people", "source": "someri", "type": "integer", "min": 0}]
BROKEN = "judet;someri\nAlba;10\nArad;-1\nCluj;-2\n"


def month(people=10):
    return f"judet;someri\nAlba;{people}\nArad;20\nCluj;30\n"


def series(project, dataset_id="jobless", months=(), **keys):
    for release, text in dict(months).items():
        project.write(f"data/{dataset_id}/somaj-{release}.csv", text)
    return project.config(dataset_id, **{"releases": "series", "columns": COLUMNS, **keys})


def single(project, text, dataset_id="jobless", **keys):
    project.write(f"data/{dataset_id}/somaj.csv", text)
    return project.config(dataset_id, **{"columns": COLUMNS, **keys})
