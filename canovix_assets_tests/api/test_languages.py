"""The pages in Romanian and English."""

from pathlib import Path
from string import Formatter

import lxml.html
import yaml
from babel.messages.extract import extract_from_dir

import canovix_assets
from canovix_assets.config.reasons import REASONS
from canovix_assets.languages import ROMANIAN, translate_config_text, translations

PACKAGE = Path(canovix_assets.__file__).parent
#: The functions that take a gettext message, and the place of that argument.
KEYWORDS = {"HttpError": (2,)} | dict.fromkeys(
    ["_", "say", "phrase", "BadParameter", "NotFound", "NotReady", "Expired", "TooHeavy", "Damaged"]
)
IN_ROMANIAN = {"Accept-Language": "ro-RO,ro;q=0.9,en;q=0.8"}


def page_messages(description):
    """Each message of the pages, of what they call, and of the API's `description`."""
    methods = [("**.py", "python"), ("**.html", "jinja2")]
    for folder in ("api", "querying", "provenance"):
        found = extract_from_dir(PACKAGE / folder, methods, {"**.html": {"silent": "false"}}, KEYWORDS)
        yield from (message for _, _, message, _, _ in found)
    for code, reason in REASONS.items():
        yield from (code.replace("_", " "), reason.meaning)
    for operations in description["paths"].values():
        operation = operations["get"]
        yield from (operation["description"], *operation["tags"])
        yield from (each["description"] for each in operation.get("parameters", ()) if each["in"] == "query")


def fields(message):
    return {name for _, name, _, _ in Formatter().parse(message) if name}


def test_every_message_has_its_romanian_with_the_same_fields(stocked):
    romanian = translations(ROMANIAN)
    messages = set(page_messages(stocked.stranger.get("/openapi.json").json()))
    assert len(messages) > 300
    # A catalogue answers a message that it lacks with the very same object.
    assert [message for message in messages if romanian.gettext(message) is message] == []
    assert [message for message in messages if fields(romanian.gettext(message)) != fields(message)] == []


def test_every_shipped_config_has_its_romanian():
    texts = []
    for path in (PACKAGE.parent / "configs").rglob("*.yaml"):
        config = yaml.safe_load(path.read_text("utf-8"))
        texts += [config["title"], config.get("description")]
        texts += [column.get("description") for column in config.get("columns", ())]
        texts += [patch.get("reason") for patch in config.get("patches", ())]
    assert [text for text in texts if text and translate_config_text(text, ROMANIAN) == text] == []


def test_a_model_is_found_and_charted_in_romanian(stocked):
    found = stocked.read("datasets", q="someri la 1.000 de locuitori")["data"]
    assert [dataset["id"] for dataset in found] == ["sample_unemployment_per_1000"]
    page = stocked.get("/datasets/sample_unemployment_per_1000/totals?_by=month&_for=county_code", headers=IN_ROMANIAN)
    assert "Șomeri la 1.000 de locuitori, după lună și județ" in page.text


def test_the_browser_chooses_until_the_switch_is_used(api):
    def language(path="/sign-in"):
        return lxml.html.fromstring(api.stranger.get(path, headers=IN_ROMANIAN).text).get("lang")

    assert [language(), language("/sign-in?_lang=en"), language()] == ["ro", "en", "en"]


def test_numbers_and_dates_are_written_and_typed_in_romanian(stocked):
    def cells(query):
        page = stocked.get(f"/datasets/towns?select=amount,day&{query}", headers=IN_ROMANIAN, follow_redirects=True)
        return lxml.html.fromstring(page.text).xpath("//tbody//a/text()")

    assert cells("_column=amount&_operator=eq&_value=-1,5") == ["-1,50", "01.02.2024"]
    assert cells("_column=day&_operator=eq&_value=2.1.2024") == ["0,20", "02.01.2024"]
    assert "trebuie să fie" in stocked.get("/datasets/towns?amount=x", headers=IN_ROMANIAN).text


def test_the_quarantine_explains_a_total_in_romanian(project, serve):
    project.config("jobs")
    project.write("data/jobs/jobs.csv", "county;people\nAlba;1234\nArad;2345\nCluj;3457\nTotal;7036\n")
    project.ingest("jobs")
    api = serve()
    assert "It adds up rows 2 to 4." in api.get("/datasets/jobs/quarantine").text
    assert "Însumează rândurile de la 2 la 4." in api.get("/datasets/jobs/quarantine", headers=IN_ROMANIAN).text


def test_the_queue_gives_its_reasons_in_romanian_unless_a_person_has_edited_them(project, cli, serve):
    def reason(client):
        page = lxml.html.fromstring(client.get("/queue", headers=IN_ROMANIAN).text)
        return page.xpath("string(//section[@class='card']/h2/following-sibling::p[1])")

    project.write("../inbox/page.csv", "<html><title>Eroare 503</title><h1>Eroare 503</h1></html>")
    cli("onboard", project.root / "inbox")
    api = serve(is_public=True)
    assert "pagină HTML" in reason(api) and "Eroare 503" in reason(api)
    assert "pagină HTML" in reason(api.stranger) and "Eroare 503" not in reason(api.stranger)
    queue = project.configs / "_manual_queue.tsv"
    queue.write_text(queue.read_text().replace("HTML page", "old page"))
    assert "old page" in reason(api)
