from datetime import timedelta

from canovix_assets.history.updating import update
from canovix_assets.maintenance.pruning import prune
from canovix_assets_tests.editions import COLUMNS, edition


def publish(project, release, text):
    project.config("d", releases="snapshot", key="name", columns=COLUMNS)
    project.write(f"data/d/{release}.csv", text)
    project.ingest("d")
    update(project.home, "d")


def test_records_and_changes(project, api):
    publish(project, 2023, "name,amount\nIași,1\nOlt,2\n")
    publish(project, 2024, "name,amount\nIași,5\nOlt,2\nArad,3\n")
    assert api.read("datasets/d/records?as_of=2023&name=iasi&select=amount")["data"] == [{"amount": 1}]
    assert [row["name"] for row in api.read("datasets/d/records?sort=-amount")["data"]] == ["Iași", "Arad", "Olt"]
    changes = api.read("datasets/d/changes?release=2024&select=record_key,kind,old_value,new_value")["data"]
    assert [tuple(change.values()) for change in changes] == [
        ("Arad", "added", None, None),
        ("Iași", "changed", "1", "5"),
    ]
    assert "<ins>5</ins>" in api.get("/datasets/d/changes").text
    assert api.problem("datasets/d/records?as_of=1999") == (404, "as_of")
    assert api.problem("datasets/d/records?_set_by_hand=x") == (400, "_set_by_hand")


def test_records_come_in_the_order_of_their_key(project, api):
    for release in (2023, 2024):
        publish(project, release, f"name,amount\nOlt,{release}\nArad,3\nIași,1\n")
    for as_of in (2023, 2024):
        first = api.read(f"datasets/d/records?limit=2&as_of={as_of}")
        rest = api.read(f"datasets/d/records?cursor={first['next']}")
        assert [row["name"] for row in first["data"] + rest["data"]] == ["Arad", "Iași", "Olt"]


def test_a_release_whose_history_is_not_built_never_has_no_changes(project, api):
    publish(project, 2023, edition(1))
    project.write("data/d/2024.csv", edition(2))
    project.ingest("d")
    assert api.problem("datasets/d/changes?release=2024")[0] == api.get("/datasets/d/changes").status_code == 409
    assert api.problem("datasets/d/changes?_release=2024")[0] == 409


def test_a_dataset_without_a_history_says_so(stocked):
    assert stocked.problem("datasets/towns/records")[0] == stocked.problem("datasets/towns/changes")[0] == 404


def test_a_cursor_stays_on_its_history_until_that_is_pruned(project, api):
    publish(project, 2023, edition(1))
    cursor = api.read("datasets/d/records?limit=2&select=amount")["next"]
    publish(project, 2024, edition(2))
    assert api.read("datasets/d/records", cursor=cursor)["data"] == [{"amount": 1}] * 2
    prune(project.home, timedelta(0))
    assert api.problem("datasets/d/records", cursor=cursor) == (410, "cursor")


def test_a_cursor_does_not_outlive_a_withheld_column(project, api):
    publish(project, 2023, edition(1))
    cursor = api.read("datasets/d/records?limit=2")["next"]
    project.config("d", releases="snapshot", key="name", columns=[COLUMNS[0], {"name": "amount", "personal": "drop"}])
    project.ingest("d")
    update(project.home, "d")
    assert api.problem("datasets/d/records", cursor=cursor) == (410, "cursor")


def test_an_organisation_is_found_and_traced(stocked):
    first = stocked.read("datasets/sample_companies/rows?limit=1")["data"][0]
    entity = stocked.read("entities", q=first["name"].lower())["data"][0]
    profile = stocked.read(f"entities/{entity['entity_id']}")
    assert profile == stocked.read(f"entities/{entity['cui']}")
    assert profile["datasets"][0]["rows"][0]["_row"] == first["_row"]
    listed = [each["entity_id"] for page in stocked.pages("entities", limit=20) for each in page["data"]]
    assert len(set(listed)) == stocked.read("entities")["total"] > 20
    assert stocked.problem("entities/nobody")[0] == stocked.problem("entities/%00")[0] == 404
