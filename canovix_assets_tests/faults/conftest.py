import subprocess

import pytest


@pytest.fixture
def small_disk(project):
    """Puts the home on a file system of its own, which can really be filled."""
    (folder := project.root / ".canovix").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=40m", "tmpfs", folder], capture_output=True).returncode:
        pytest.skip("this user may not mount a file system")
    yield
    subprocess.run(["umount", "--lazy", folder], check=True)
