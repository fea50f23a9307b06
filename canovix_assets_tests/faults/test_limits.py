"""Each stated limit, at its real size, in a command that is capped in memory, CPU time and what it may write."""

import gzip
import io
import os
import re
import resource
import struct
import subprocess
import sys
import zipfile
import zlib
from functools import cache

import httpx
import pytest
from zlib_ng import zlib_ng

from canovix_assets import limits
from canovix_assets.api import keys
from canovix_assets_tests.editions import COLUMNS, loaded
from canovix_assets_tests.orchestration.running import CANOVIX
from canovix_assets_tests.reading.packing import workbook, zipped

MB, GB = 1000**2, 1000**3
CAPS = {resource.RLIMIT_DATA: 2 * GB, resource.RLIMIT_CPU: 6, resource.RLIMIT_FSIZE: 100 * MB}
HEADER, ROW = b"name;amount\n", b"Alba Iulia;10000\n"


@pytest.fixture(autouse=True)
def _small_reservations(monkeypatch):
    """Arrow's allocator reserves a gigabyte at a time, which the cap would count though it is never used."""
    monkeypatch.setenv("MIMALLOC_ARENA_RESERVE", "32M")


def capped(*arguments):
    """Threads count their stacks against the cap, so their number is kept as on a small machine."""
    cap = f"import os, resource, sys; [resource.setrlimit(kind, (most, most)) for kind, most in {CAPS}.items()]"
    pin = "os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])"
    return [sys.executable, "-c", f"{cap}; {pin}; os.execv(sys.argv[1], sys.argv[1:])", *CANOVIX, *arguments]


@cache
def deflated(size):
    """A raw deflate stream of so many bytes of rows: one flushed piece, repeated."""
    packer = zlib.compressobj(wbits=-zlib.MAX_WBITS)
    piece = packer.compress((ROW * MB)[: 10 * MB]) + packer.flush(zlib.Z_FULL_FLUSH)
    return piece * (size // (10 * MB)) + packer.flush()


@cache
def checksum(size):
    piece, crc = (ROW * MB)[: 10 * MB], 0
    for _ in range(size // len(piece)):
        crc = zlib_ng.crc32(piece, crc)
    return crc


def gzip_of(size):
    return gzip.compress(b"")[:10] + deflated(size) + struct.pack("<II", checksum(size), size % 2**32)


def zip_of(size, name="a.csv", start=b""):
    """The stream is stored as it is, and then declared to be what it unpacks to."""
    content = io.BytesIO(start)
    with zipfile.ZipFile(content, "a") as archive:
        archive.writestr(entry := zipfile.ZipInfo(name), deflated(size))
        entry.compress_type, entry.file_size, entry.CRC = zipfile.ZIP_DEFLATED, size, checksum(size)
    return content.getvalue()


def six(content):
    return zipped(dict.fromkeys("abcdef", content))


def rows_then(text):
    return HEADER + ROW * 60_000 + text


def sheet_of(size):
    return zip_of(size, "xl/worksheets/sheet2.xml", workbook(A1="name", B1="amount"))


UNPACKED, CELL = "unpacks to more than the limit of 5 GB", "limit (of|is) (1,000,000 bytes|1 MB)"
PAST_A_LIMIT = {
    "gzip": (lambda: gzip_of(5_500 * MB), UNPACKED),
    "gzip in parts": (lambda: gzip_of(GB) * 6, UNPACKED),
    "gzip in gzip": (lambda: gzip.compress(gzip_of(5_500 * MB)), UNPACKED),
    "zip": (lambda: zip_of(5_500 * MB), UNPACKED),
    "zip in gzip": (lambda: gzip.compress(zip_of(5_500 * MB)), UNPACKED),
    "zip of gzips": (lambda: six(gzip_of(GB)), UNPACKED),
    "zip of zips": (lambda: six(zip_of(GB)), UNPACKED),
    "xlsx": (lambda: sheet_of(5_500 * MB), UNPACKED),
    "zip of xlsx": (lambda: six(sheet_of(GB)), UNPACKED),
    "columns": (lambda: b"a;" * limits.MAX_COLUMNS + b"a\n" + b"1;" * limits.MAX_COLUMNS + b"1\n", "limit is 2,000"),
    "a million columns": (lambda: (b"a;" * MB + b"\n") * 20, "limit is 2,000"),
    "columns of a sheet": (lambda: workbook(A1="name", XFD2="stray"), "limit of 2,000 columns"),
    "far cell of a sheet": (lambda: workbook(A1="name", ALL1048576="stray"), "limit of 4 GB of memory"),
    "cell": (lambda: rows_then(b"x" * (limits.MAX_CELL_BYTES + 1) + b";1\n"), CELL),
    "quoted cell": (lambda: rows_then(b'"' + b"x\n" * MB + b'";1\n'), CELL),
    "endless line": (lambda: rows_then(b"x" * 90 * MB), CELL),
    "cell of a page": (lambda: b"<table><tr><td>%s</td></tr></table>" % (b"x" * 2 * MB), CELL),
}


def assert_refused(*arguments, cause):
    ended = subprocess.run(capped(*arguments), capture_output=True, text=True)
    assert ended.returncode == 1 and re.search(cause, ended.stderr) and "Traceback" not in ended.stderr, ended


@pytest.mark.parametrize("case", PAST_A_LIMIT)
def test_a_file_past_a_limit_is_refused_by_name(project, case):
    make, cause = PAST_A_LIMIT[case]
    project.config("d", columns=COLUMNS)
    project.write("data/d/f.csv", make())
    assert_refused("ingest", "d", cause=cause)


def test_a_file_that_is_too_large_is_neither_archived_nor_read(project):
    project.config("d", columns=COLUMNS)
    os.truncate(file := project.write("data/d/f.csv", HEADER), limits.MAX_FILE_BYTES + 1)
    assert_refused("ingest", "d", cause="limit of 5 GB")
    assert_refused("clean", file, cause="limit of 5 GB")


@pytest.mark.parametrize("pack", [gzip.compress, lambda rows: zipped({"a.gz": gzip.compress(rows)})])
def test_a_table_that_packs_as_tightly_is_loaded(project, pack):
    project.config("d", columns=COLUMNS)
    project.write("data/d/f.csv", pack(HEADER + ROW * MB))
    subprocess.run(capped("ingest", "d"), check=True)
    assert project.query("SELECT count(*), min(amount) FROM silver.d") == [(MB, 10_000)]


def test_requests_past_the_rate_are_refused_and_others_still_served(project):
    loaded(project, "single", {"f": 1})
    slow, other = ({"Authorization": f"Bearer {keys.create(project.home, name, 5)}"} for name in ("slow", "other"))
    with subprocess.Popen(capped("serve", "--port", "0"), stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().split()[-1]
            with httpx.Client(base_url=f"{address}v1/datasets/d", timeout=60, trust_env=False) as client:
                statuses = [client.get("rows", headers=slow).status_code for _ in range(500)]
                assert statuses[:6] == [200] * 5 + [429] and set(statuses) == {200, 429}
                assert client.get("rows", headers=other).status_code == 200
        finally:
            server.terminate()
