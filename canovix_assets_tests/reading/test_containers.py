import gzip

import pytest

from canovix_assets import limits
from canovix_assets.config.table import Format
from canovix_assets.errors import Refused
from canovix_assets.reading.containers import open_documents
from canovix_assets_tests.reading.packing import workbook, zipped

CSV = b"k;v\na;1\n"
OFFICE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600)


def encrypted(archive):
    flags = archive.index(b"PK\x01\x02") + 8
    return archive[:flags] + b"\x01" + archive[flags + 1 :]


def misstated(archive, field):
    """With a wrong byte in a field of the first member's entry in the directory."""
    at = archive.index(b"PK\x01\x02") + field
    return archive[:at] + b"\x07" + archive[at + 1 :]


@pytest.fixture
def opened(tmp_path):
    def open_content(content, **format):
        (tmp_path / "file.xls").write_bytes(content)
        return open_documents(tmp_path / "file.xls", Format(**format), tmp_path / "scratch")

    return open_content


def test_an_archive_gives_its_tables_and_names_the_rest(opened, tmp_path):
    members = {
        "../a.csv": CSV,
        "b.csv": workbook(A1="k"),
        "c.gz": gzip.compress(CSV),
        "d.zip": gzip.compress(zipped({"e": CSV})),
    }
    documents, skipped = opened(zipped(members | {"f.pdf": b"%PDF-1.4", "g.prj": b"A[1,2]", "__MACOSX/._a": b"\0"}))
    assert [(each.member, each.container) for each in documents] == [
        *(("../a.csv", "text"), ("b.csv", "xlsx")),
        *(("c.gz", "text"), ("d.zip/e", "text")),
    ]
    assert {each.name: str(each.reason) for each in skipped} == {"f.pdf": "a PDF document", "g.prj": "a companion file"}
    assert documents[0].content.path.parent == tmp_path / "scratch"


@pytest.mark.parametrize("member", ["2024/b[1].csv", "b[1].csv", "b*"])
def test_a_member_is_chosen_by_path_name_or_glob(opened, member):
    documents, skipped = opened(zipped({"a.csv": CSV, "2024/b[1].csv": CSV}), member=member)
    assert ([each.member for each in documents], [each.name for each in skipped]) == (["2024/b[1].csv"], ["a.csv"])


def test_a_missing_member_is_refused_with_the_choices(opened):
    with pytest.raises(Refused, match=r"a\.csv is not the chosen member"):
        opened(zipped({"a.csv": CSV}), member="b.csv")


REFUSALS = [
    (b"", "empty"),
    (b"\xef\xbb\xbf\r\n", "empty"),
    (b"%PDF-1.7\n", "PDF"),
    (b"\x89PNG\r\n\x1a\n", "an image"),
    (bytes(range(256)) * 9, "binary"),
    (b'{"a": 1, "b": 2}', "JSON"),
    (b'<?xml version="1.0"?><a/>', "XML"),
    (b"<html><title>502 Bad Gateway</title></html>", "no table, headed '502 Bad Gateway'"),
    (b"<table><tr><td>1</td></tr><tr><td>2", "cut short"),
    (zipped({"word/document.xml": "<a/>"}), "Word"),
    (OFFICE + "WordDocument\0".encode("utf-16-le"), "Word"),
    (OFFICE + "EncryptedPackage\0".encode("utf-16-le"), "password"),
    (encrypted(zipped({"a.csv": CSV})), "password"),
    (OFFICE, "damaged"),
    (misstated(zipped({"a.csv": CSV * 9_000}), 16), "checksum"),
    (misstated(zipped({"a.csv": CSV * 9_000}), 24), "size"),
    (workbook(A1="k")[:-200], "cut short"),
    (gzip.compress(CSV * 99)[:-9], "cut short"),
    (gzip.compress(CSV)[:10] + b"\xff" * 99, "damaged"),
    (zipped({"a.zip": zipped({"a.csv": CSV})[:-30]}), "damaged or cut"),
    (zipped({"a.csv": CSV, "b.xls": OFFICE}), r"b\.xls in the archive.*damaged"),
    (zipped({"a.pdf": b"%PDF-1.7"}), r"no table.*a\.pdf"),
]


@pytest.mark.parametrize(("content", "cause"), REFUSALS, ids=[cause for _, cause in REFUSALS])
def test_a_refusal_names_what_the_file_is(opened, content, cause):
    with pytest.raises(Refused, match=cause):
        opened(content)


def test_a_header_that_starts_with_a_bracket_is_not_markup(opened):
    assert opened(b"<25 ani;>25 ani\n1;2\n")[0][0].container == "text"


def test_only_the_chosen_member_counts_towards_the_unpacked_size(opened, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 20_000)
    archive = zipped({"large.csv": CSV * 3_000, "small.csv": CSV, "b.xlsx": workbook(A1="k" * 20_000)})
    assert len(opened(archive, member="small.csv")[0]) == 1
    for member in (None, "large.csv", "b.xlsx"):
        with pytest.raises(Refused, match="unpacks to more than the limit"):
            opened(archive, member=member)


def test_the_nesting_limit(opened):
    content = CSV
    for _ in range(5):
        content = gzip.compress(content)
    with pytest.raises(Refused, match="nested"):
        opened(content)


def test_the_limits_of_a_workbook(opened, monkeypatch):
    assert len(opened(workbook(A1="k", B1="v", XFD2=" "))[0][0].content[0].columns) == 2
    monkeypatch.setattr(limits, "WORKBOOK_MEMORY_BYTES", 1024**3)
    with pytest.raises(Refused, match="limit of 1 GB of memory"):
        opened(workbook(A1="k", BZ1000000="stray"))
