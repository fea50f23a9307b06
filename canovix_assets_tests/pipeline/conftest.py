import hashlib
from types import SimpleNamespace

import pytest

from canovix_assets.pipeline.clean import spec_of
from canovix_assets.pipeline.job import InputFile, Surroundings
from canovix_assets.pipeline.load import load_table
from canovix_assets.pipeline.parts import read_parts


@pytest.fixture
def load(tmp_path_factory):
    """Load files, given as their names and contents, and return the rows and the report."""

    def run(files, folder=None, around=None, titles=None, **config):
        inputs, sources = [], tmp_path_factory.mktemp("files")
        for name, content in ({"file.csv": files} if isinstance(files, str) else files).items():
            data = content.encode() if isinstance(content, str) else content
            (sources / name).write_bytes(data)
            checksum, title = hashlib.sha256(data).hexdigest(), (titles or {}).get(name)
            inputs.append(InputFile(sources / name, name, name, checksum, title=title))
        surroundings = around or Surroundings(secret=b"fixed", is_durable=False)
        loaded = load_table(inputs, spec_of(config), folder or sources / "run", surroundings)
        table = read_parts(loaded.silver)
        return SimpleNamespace(
            loaded=loaded,
            report=loaded.report,
            table=table,
            rows=[tuple(row.values()) for row in table.select([column.name for column in loaded.columns]).to_pylist()],
            quarantine=read_parts(loaded.quarantine).to_pylist(),
        )

    return run


@pytest.fixture
def in_blocks(monkeypatch):
    """Treat every file of more than 30 rows as long, and stream it in blocks of the size given."""

    def stream(block_bytes, threads=3):
        monkeypatch.setattr("canovix_assets.reading.text.FULL_SEARCH_ROWS", 30)
        monkeypatch.setattr("canovix_assets.reading.text.HEAD_BYTES", 1000)
        monkeypatch.setattr("canovix_assets.reading.text.BLOCK_BYTES", block_bytes)
        monkeypatch.setattr("canovix_assets.pipeline.workers.THREADS", threads)

    return stream
