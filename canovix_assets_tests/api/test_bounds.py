"""Costly requests are bounded, and never take the cheap ones down with them."""

import io
import secrets
import socket
import time
from contextlib import ExitStack

import openpyxl

from canovix_assets.store import catalog


def stalled_export(api):
    """A client that asks for a large export, reads its status, and then reads no more."""
    client = socket.socket()
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    client.connect(("127.0.0.1", api.base_url.port))
    client.sendall(b"GET /v1/datasets/d/export.csv?sort=-name HTTP/1.1\r\nHost: localhost\r\n\r\n")
    return client


def test_stalled_exports_are_bounded_and_then_cut_off(project, serve, monkeypatch):
    project.config("d", columns=[{"name": "name"}, {"name": "note"}], format={"header_row": 1})
    note = "x" * 120
    project.write("data/d/d.csv", "name,note\n" + "".join(f"n{row},{note}\n" for row in range(60_000)))
    project.ingest("d")
    monkeypatch.setenv("CANOVIX_API_SECONDS", "1.5")
    api = serve(is_public=True)
    with ExitStack() as clients:
        stalled = [clients.enter_context(stalled_export(api)) for _ in range(40)]
        heads = [client.recv(1000).decode(errors="replace") for client in stalled]
        refused = [head for head in heads if head.startswith("HTTP/1.1 503")]
        assert len(refused) == 36 and all("retry-after: " in head for head in refused)
        assert api.stranger.get("/v1/datasets/d/rows?limit=5").status_code == 200
        assert api.get("/v1/datasets/d/export.csv?limit=1").status_code == 200
        deadline = time.monotonic() + 30
        while api.stranger.get("/v1/datasets/d/export.csv?limit=1").status_code == 503:
            assert time.monotonic() < deadline


def test_a_workbook_is_parsed_once_for_all_its_traces(project, api):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for row in (["name", "amount"], ["a", 1], ["b", 5], ["c", 20]):
        book.active.append(row)
    book.save(saved)
    project.config("d")
    project.write("data/d/d.xlsx", saved.getvalue())
    (outcome,) = project.ingest("d")
    assert api.read("datasets/d/provenance?row=2")["fields"][0]["raw_value"] == "a"
    (file,) = catalog.source_files(project.home, outcome.run.file_ids)
    archived = project.home.raw_path(file.checksum)
    archived.chmod(0o600)
    archived.write_bytes(secrets.token_bytes(file.size))
    assert api.read("datasets/d/provenance?row=4")["fields"][0]["raw_value"] == "c"
