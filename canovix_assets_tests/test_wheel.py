import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_wheel_holds_all_that_a_new_project_needs(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    site, project = tmp_path / "site", tmp_path / "project"
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
    project.mkdir()
    environment = os.environ | {"PYTHONPATH": str(site), "CANOVIX_HOME": str(project / "home")}

    def python(*arguments):
        return subprocess.check_output([sys.executable, *arguments], cwd=project, env=environment, text=True)

    assert python("-c", "import canovix_assets; print(canovix_assets.__file__)").startswith(str(site))
    python("-m", "canovix_assets", "init")
    [load] = json.loads(python("-m", "canovix_assets", "ingest", "sample_schools", "--json"))
    assert (load["status"], load["rows_served"]) == ("published", 20)
    sources = {file.relative_to(ROOT) for file in (ROOT / "canovix_assets").rglob("*.*") if file.suffix != ".pyc"}
    assert [file for file in sources if not (site / file).exists()] == []
