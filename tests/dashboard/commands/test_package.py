"""Porthole as it is installed: in a clean environment, away from the checkout."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from dashboard.demo.scenario.people import ADA
from tests.support.demo import RunningDemo

ROOT = Path(__file__).parents[3]


def run(*command, cwd=None):
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=900)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def wheel(folder):
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder, ROOT)
    return f"{next(folder.glob('*.whl'))}[demo]"


def git_url(folder):
    """A repository of the working tree, so that uncommitted changes are tested too."""
    repository = folder / "repository"
    files = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in files.split("\0"):
        if (ROOT / name).is_file():
            (repository / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, repository / name)
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.org"]
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message=Snapshot"]):
        run(*git, *step, cwd=repository)
    return f"porthole-dashboard[demo] @ git+file://localhost{repository}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_the_installed_package_runs_the_demo(tmp_path, monkeypatch, source):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.chdir(tmp_path)
    programs = tmp_path / "venv" / "bin"
    run(sys.executable, "-m", "venv", programs.parent)
    run(programs / "pip", "install", "--quiet", source(tmp_path))

    with RunningDemo(tmp_path, porthole=[programs / "porthole"]) as running:
        session = running.signed_in(ADA)
        page = session.get("/").text
        assert "<table" in page
        assets = set(re.findall(r'(?:href|src)="(/static/[^"#]+)', page))
        assert {".css", ".js"} <= {Path(asset.partition("?")[0]).suffix for asset in assets}
        assert {asset: session.get(asset).status_code for asset in assets} == dict.fromkeys(
            assets, 200
        )
        assert "Warning" not in running.process.output()
    shutil.rmtree(programs.parent)
