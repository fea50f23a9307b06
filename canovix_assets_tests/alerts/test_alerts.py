import subprocess
import sys

import pytest

from canovix_assets.alerts.delivery import deliver
from canovix_assets.alerts.outbox import record_fetch
from canovix_assets.problems import ProblemKind
from canovix_assets_tests.servers.webhook import Webhook

COLUMNS = [{"name": "judet"}, {"name": "someri", "type": "integer", "required": True}]
GOOD = "judet,someri\nAlba,10\nArad,25\nBihor,70\n"
BROKEN = "judet,someri\nAlba,10\nArad,multi\nBihor,multi\n"
WRONG_TOTAL = GOOD + "Total,999\n"


@pytest.fixture
def load(project, cli, webhook):
    """Loads a month from the command line, and returns the types of the messages that this sent."""

    def load(month, content, *options, releases="series"):
        project.config("d", columns=COLUMNS, releases=releases)
        file, before = project.write(f"data/d/{month}.csv", content), len(webhook.messages)
        cli("ingest", "d", "--file", file, *options)
        return [message["type"] for message in webhook.messages[before:]]

    return load


def queue(project, *datasets, fault="It is down."):
    with project.home.write() as connection:
        for dataset_id in datasets:
            project.config(dataset_id)
            record_fetch(
                connection, dataset_id, "2024", ProblemKind("test", "{text}")(text=fault), origin="dagster:run-1"
            )


def test_a_broken_month_alerts_once_and_its_correction_once(load, webhook):
    assert load("2024-02", BROKEN) == ["failure"]
    assert load("2024-02", BROKEN, "--force") == []
    assert load("2024-03", GOOD.replace("10", "11")) == []
    assert load("2024-02", GOOD) == ["success"]
    assert load("2024-02", GOOD, "--force") == []
    alert = webhook.messages[0]
    assert alert["title"] == "[Canovix] d 2024-02: the quality gate failed"
    assert "Of 3 rows, 1 passed, 2 were rejected" in alert["message"]
    assert "http://127.0.0.1:3000/runs?" in alert["message"]


def test_a_refusal_alerts_and_accepting_a_load_recovers(load):
    assert load("2024-01", "%PDF-1.4") == ["failure"]
    assert load("2024-01", BROKEN) == []
    assert load("2024-01", BROKEN, "--accept") == ["success"]


def test_a_warning_alerts_and_does_not_hide_a_later_failure(load, webhook):
    assert load("2024-01", WRONG_TOTAL) == ["warning"]
    assert "999" in webhook.messages[0]["message"]
    assert load("2024-01", BROKEN) == ["failure"]
    assert load("2024-01", WRONG_TOTAL) == ["success"]
    assert load("2024-01", GOOD) == ["success"]


def test_a_new_column_is_told_once_but_each_wrong_total_is_news(load):
    wider = "judet,someri,nota\nAlba,10,a\nArad,25,b\nBihor,70,c\n"
    # Each month has its own figures, since one that repeats the month before would warn of that.
    sent = [
        load(f"2024-0{month}", text.replace("10", f"1{month}"))
        for month, text in enumerate([wider, wider, WRONG_TOTAL, WRONG_TOTAL], start=1)
    ]
    assert sent == [["warning"], [], ["warning"], ["warning"]]


def test_a_newer_good_snapshot_is_the_recovery(load, cli):
    assert load("2023", BROKEN, releases="snapshot") == ["failure"]
    assert [alert["title"] for alert in cli("alerts", "--json").json] == ["d 2023: the quality gate failed"]
    assert load("2024", GOOD, releases="snapshot") == ["success"]
    assert cli("alerts", "--json").json == []
    assert len(cli("alerts", "--all", "--json").json) == 2


def test_nothing_is_lost_or_repeated_while_one_receiver_is_down(load, webhook, monkeypatch, cli):
    with Webhook() as other:
        monkeypatch.setenv("CANOVIX_ALERT_URLS", f"{webhook.apprise_url},{other.apprise_url}")
        webhook.down = True
        assert load("2024-01", BROKEN) + load("2024-01", GOOD) == []
        webhook.down = False
        cli("alerts")
        cli("alerts")
    for receiver in (webhook, other):
        assert [message["type"] for message in receiver.messages] == ["failure", "success"]


def test_racing_processes_send_each_alert_once(project, webhook):
    queue(project, *"abcdef")
    command = [sys.executable, "-c", "from canovix_assets.cli.main import main; main()", "alerts"]
    children = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(3)]
    assert [child.wait() for child in children] == [0, 0, 0]
    assert [message["title"] for message in webhook.messages] == [
        f"[Canovix] {d} 2024: the download failed" for d in "abcdef"
    ]


def test_a_flood_goes_as_one_message(project, webhook, settings, monkeypatch):
    monkeypatch.setenv("CANOVIX_UI_URL", "https://ui.example/")
    queue(project, *(f"d{number}" for number in range(30)))
    assert deliver(project.home, settings()) == 30
    (message,) = webhook.messages
    assert message["message"].count("It is down. https://ui.example/runs/run-1") == 30


def test_a_publishers_text_stays_text(project, webhook, settings, monkeypatch):
    monkeypatch.setenv("CANOVIX_ALERT_URLS", f"{webhook.apprise_url}?format=html")
    queue(project, "d", fault="<b>x</b> @everyone <!channel> 1800101221144")
    deliver(project.home, settings())
    text = webhook.messages[0]["message"]
    assert "&lt;b&gt;x" in text
    assert not any(part in text for part in ("@everyone", "!channel", "1800101221144"))


def test_a_bad_url_keeps_the_alert_and_is_not_printed(project, cli, monkeypatch, caplog):
    monkeypatch.setenv("CANOVIX_ALERT_URLS", "nosuch://user:secret@host")
    queue(project, "d")
    assert [alert["sent"] for alert in cli("alerts", "--json").json] == [False]
    assert "URL number 1" in caplog.text
    assert cli("alerts", "--test").code == 2


def test_a_test_message_proves_the_receiver(cli, webhook):
    assert cli("alerts", "--test").code == 0
    assert len(webhook.messages) == 1
    webhook.down = True
    assert cli("alerts", "--test").code == 1


def test_a_message_that_is_too_long_for_its_service_is_sent_in_parts(project, webhook, settings, monkeypatch):
    monkeypatch.setenv("CANOVIX_ALERT_URLS", f"mmost://127.0.0.1:{webhook.port}/token")
    queue(project, *(f"d{number}" for number in range(40)), fault="It is down. " * 20)
    assert deliver(project.home, settings()) == 40
    texts = [message["text"] for message in webhook.messages]
    assert max(map(len, texts)) <= 4000 < sum(map(len, texts)) and "d39" in texts[-1]


def test_removing_a_release_or_deleting_its_config_closes_its_alerts(project, load, cli, webhook):
    assert load("2024-01", BROKEN) + load("2024-02", BROKEN) + load("2024-03", BROKEN) == ["failure"] * 3
    assert cli("remove", "d", "--release", "2024-02", "--yes").code == 0
    assert [alert["title"][:9] for alert in cli("alerts", "--json").json] == ["d 2024-01", "d 2024-03"]
    (project.configs / "d.yaml").unlink()
    assert cli("alerts", "--json").json == []
    assert [message["title"] for message in webhook.messages[3:]] == [
        "[Canovix] d 2024-02: closed",
        "[Canovix] d: closed",
    ]


def test_the_year_end_snapshot_is_the_recovery_of_its_first_half(load, cli):
    assert load("2025-S1", BROKEN, releases="snapshot") + load("2025", GOOD, releases="snapshot") == [
        "failure",
        "success",
    ]


def test_a_failed_download_tells_neither_its_address_nor_the_servers_paths(project, cli, portal, webhook):
    address = portal.url.replace("://", "://user:CANARY@")
    project.config("d", source={"url": f"{address}/a.csv?token=CANARY"})
    project.config("e", source={"path": "CANARY/a.csv"})
    assert cli("ingest", "d", "e").code != 0
    assert [message["type"] for message in webhook.messages] == ["failure", "failure"]
    assert "CANARY" not in str(webhook.messages)


def test_values_that_cannot_be_read_alert_though_the_gate_passes(project, cli, webhook):
    project.config("d", columns=[COLUMNS[0], {"name": "someri", "type": "integer"}])
    project.write("data/d/a.csv", "judet,someri\nAlba,multi\n" + "".join(f"j{n},{n * n}\n" for n in range(30)))
    assert cli("ingest", "d").code == 0
    (alert,) = webhook.messages
    assert (alert["type"], "could not be read: 1 in someri" in alert["message"]) == ("warning", True)
