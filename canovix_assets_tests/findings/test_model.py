"""The language-model detector, over real HTTP to a service on loopback."""

import json
import os
import ssl

import pyarrow as pa
import pytest
import trustme

import canovix_assets as canovix
from canovix_assets.findings.llm.confinement import run_confined
from canovix_assets.findings.stored import analyse_dataset
from canovix_assets_tests.servers.models import ModelService

CNP = "1800101221144"
HEAVY = ("weight", "value_error", "Parcels are too heavy to post.", "weight > 45")


@pytest.fixture
def service(monkeypatch):
    with ModelService() as service:
        monkeypatch.setenv("ENABLE_DATA_QUALITY", "true")
        for name, value in {"MODEL": "tiny", "URL": f"{service.url}/v1", "API_KEY": "made-up", "COOLDOWN": "0"}.items():
            monkeypatch.setenv(f"DATA_QUALITY_LLM_{name}", value)
        yield service


@pytest.fixture
def bedrock(service, monkeypatch):
    """Made-up credentials, and no other place for boto3 to look for any."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    aws = {"ACCESS_KEY_ID": "MADEUP", "SECRET_ACCESS_KEY": "made-up", "REGION": "eu-central-1"}
    aws |= {"EC2_METADATA_DISABLED": "true", "CONFIG_FILE": os.devnull, "SHARED_CREDENTIALS_FILE": os.devnull}
    for name, value in aws.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    monkeypatch.setenv("DATA_QUALITY_LLM_PROVIDER", "bedrock")
    monkeypatch.setenv("DATA_QUALITY_LLM_URL", service.url)
    return service


@pytest.fixture
def parcels(saved):
    rows = range(500)
    return saved(
        {"sender": [f"person {n} {CNP}" for n in rows], "weight": [n % 50 + 1 for n in rows], "home": ["Ilva"] * 500}
    )


def test_it_is_off_unless_switched_on(service, parcels, monkeypatch):
    monkeypatch.delenv("ENABLE_DATA_QUALITY")
    assert canovix.detect(parcels).faults == service.requests == []


def test_counts_come_from_the_table_and_what_is_out_of_bounds_is_dropped(service, parcels):
    service.proposes(
        HEAVY,
        ("weight", "missing_value", "Another type.", "weight = 1"),
        ("height", "value_error", "No such column.", "weight = 2"),
        ("weight", "value_error", "True of most rows.", "weight > 3"),
        ("weight", "format_inconsistency", "True of none.", "weight__text LIKE '%kg'"),
        ("sender", "value_error", "The number was not masked.", f"sender LIKE '%{CNP}' AND weight = 4"),
    )
    service.says = f"Here you are:\n```json\n{service.says}\n```"
    detected = canovix.detect(parcels)
    (finding,) = detected.findings
    assert (finding["detector"], finding["totalAffectedRows"], detected.faults) == ("language_model", 50, [])
    assert [example["value"] for example in finding["examples"]] == ["46", "47", "48", "49", "50"]


def test_the_model_sees_at_most_100_masked_rows_of_declared_columns(service, parcels):
    canovix.detect(parcels, columns=[{"name": "sender"}, {"name": "weight"}])
    ((path, authorization, body),) = service.requests
    assert (path, authorization) == ("/v1/chat/completions", "Bearer made-up")
    assert CNP not in body
    assert "Ilva" not in body
    assert len(json.loads(body)["messages"][1]["content"].split("Sample rows:\n")[1].splitlines()) == 100


@pytest.mark.parametrize(
    ("faults", "requests", "cause"),
    [
        ([503, 429], 3, None),
        (["cut"], 2, None),
        (["hang"], 2, None),
        ([500] * 4, 3, "answered HTTP 500"),
        ([401], 1, "refused the credentials"),
        ([404], 1, "Check DATA_QUALITY_LLM_MODEL"),
        (["html"], 1, "not a chat completion"),
    ],
)
def test_passing_faults_are_tried_again_and_no_others(service, parcels, monkeypatch, faults, requests, cause):
    monkeypatch.setenv("DATA_QUALITY_LLM_TIMEOUT", "0.8" if "hang" in faults else "30")
    service.faults = list(faults)
    recorded = canovix.detect(parcels).faults
    assert len(service.requests) == requests
    assert [cause in fault and "made-up" not in fault for fault in recorded] == ([True] if cause else [])


@pytest.mark.parametrize("says", ["All is well.", '{"findings": [3]}', '{"findings": [{"column": "weight"', ""])
def test_an_answer_that_is_not_what_was_asked_for_is_a_fault(service, parcels, says):
    service.says = says
    assert canovix.detect(parcels).faults == [
        "language_model: The model's answer is not the JSON that it was asked for."
    ]


def test_what_the_environment_holds_for_openai_goes_to_no_endpoint(service, parcels, monkeypatch):
    for name in ("API_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "ambient")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway: ambient\nauthorization: ambient")
    assert canovix.detect(parcels).faults == []
    assert "ambient" not in str(service.last_headers) and service.last_headers["Authorization"] == "Bearer made-up"


def test_bedrock(bedrock, parcels):
    bedrock.proposes(HEAVY, ("weight", "value_error", "Not SQL.", "import os"))
    bedrock.faults = [503]
    detected = canovix.detect(parcels)
    assert [finding["totalAffectedRows"] for finding in detected.findings] == [50]
    assert "1 of the model's 2 predicates could not be run" in detected.faults[0]
    assert [(path, "Credential=MADEUP/" in key) for path, key, _ in bedrock.requests] == [
        ("/model/tiny/converse", True)
    ] * 2
    bedrock.faults = [403]
    assert "refused the credentials" in canovix.detect(parcels).faults[0]
    assert len(bedrock.requests) == 3


@pytest.fixture
def scayle(service, monkeypatch, tmp_path):
    """The service behind TLS and a login, with a certificate that only SSL_CERT_FILE vouches for."""
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "scayle.pem")
    with ModelService(context) as secure:
        monkeypatch.delenv("DATA_QUALITY_LLM_URL")
        monkeypatch.setenv("DATA_QUALITY_LLM_PROVIDER", "scayle")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "scayle.pem"))
        for name, value in {"BASE_URL": f"{secure.url}/api/", "USERNAME": tmp_path.name, "PASSWORD": "made-up"}.items():
            monkeypatch.setenv(f"SCAYLE_{name}", value)
        yield secure


def test_scayle_logs_in_past_a_passing_fault_and_again_when_its_token_expires(scayle, parcels):
    scayle.faults = [503, None, None, 401]
    assert canovix.detect(parcels).faults == canovix.detect(parcels).faults == []
    login, chat = "/api/v1/auths/ldap", "/api/chat/completions"
    assert [request[:2] for request in scayle.requests] == [
        *[(login, None), (login, None), (chat, "Bearer token-2")],
        *[(chat, "Bearer token-2"), (login, None), (chat, "Bearer token-5")],
    ]
    assert json.loads(scayle.requests[0][2]) == {"user": os.environ["SCAYLE_USERNAME"], "password": "made-up"}


def test_scayle_sends_a_refused_password_once_and_none_to_an_unknown_certificate(scayle, parcels, monkeypatch):
    scayle.faults = [400]
    (fault,) = canovix.detect(parcels).faults
    assert ("refused the credentials" in fault, "made-up" in fault, len(scayle.requests)) == (True, False, 1)
    monkeypatch.delenv("SSL_CERT_FILE")
    (fault,) = canovix.detect(parcels).faults
    assert ("SSL_CERT_FILE" in fault, len(scayle.requests)) == (True, 1)


def test_a_failed_provider_is_left_alone_and_the_built_in_findings_are_kept(service, project, monkeypatch):
    project.write("data/towns/towns.csv", "town,size\nBra?ov,1\nCluj,2\n")
    project.config("towns")
    project.ingest("towns")
    service.faults = [401, 401]
    assert len(analyse_dataset(project.home, "towns").findings) == 1
    monkeypatch.setenv("DATA_QUALITY_LLM_COOLDOWN", "300")
    assert "refused the credentials" in analyse_dataset(project.home, "towns").faults[0]
    assert "is not asked again for" in analyse_dataset(project.home, "towns").faults[0]
    assert len(service.requests) == 2


@pytest.mark.parametrize(("name", "value"), [("PROVIDER", "other"), ("MODEL", ""), ("URL", ""), ("TIMEOUT", "soon")])
def test_a_wrong_setting_is_named(service, parcels, monkeypatch, name, value):
    monkeypatch.setenv(f"DATA_QUALITY_LLM_{name}", value)
    with pytest.raises(canovix.ConfigError, match=f"DATA_QUALITY_LLM_{name}"):
        canovix.detect(parcels)


def test_a_predicate_reaches_no_file_and_no_server(service, tmp_path):
    (private := tmp_path / "private.txt").write_text("a")
    unsafe = [
        f"x IN (SELECT content FROM read_text('{private}'))",
        f"x IN (SELECT * FROM read_csv('{service.url}/rows.csv'))",
        f"EXISTS (WITH c AS (COPY t TO '{tmp_path}/copy.csv') SELECT 1)",
        f"true; COPY t TO '{tmp_path}/copy.csv'",
        "true) UNION (SELECT 1",
        "x = '\ud800'",
        "length(repeat(x, 4000000000)) > 0",
    ]
    *refused, safe = run_confined(pa.table({"x": ["a", "b"]}), [*unsafe, "x = 'b'"], 60)
    assert [type(result) for result in refused] == [str] * len(unsafe)
    assert safe.tolist() == [False, True]
    assert list(tmp_path.iterdir()) == [private]


def test_an_endless_predicate_is_stopped():
    endless = "(SELECT count(*) FROM range(1000000000000) WHERE hash(range) = 5) > 0"
    assert run_confined(pa.table({"x": ["a"]}), [endless], 1.5) == ["it took more than 1.5 s"]
