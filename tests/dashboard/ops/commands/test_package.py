"""Porthole as it is installed: in a clean environment, away from the checkout."""

import csv
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest

from dashboard.demo.scenario.people import ADA
from tests.dashboard.ops.commands.watching import family, wait_gone
from tests.support.demo import RunningDemo

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[4]


def run(*command, cwd=None):
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=900)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def files_in_the_wheel(folder):
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder, ROOT)
    with ZipFile(next(folder.glob("*.whl"))) as wheel:
        return {name: wheel.read(name) for name in wheel.namelist() if ".dist-info/" not in name}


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


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    venv = tmp_path_factory.mktemp("venv")
    run(sys.executable, "-m", "venv", venv)
    run(venv / "bin/pip", "install", "--quiet", "--no-compile", git_url(venv), cwd=venv)
    yield venv / "bin"
    shutil.rmtree(venv)


def test_the_wheel_holds_what_a_git_url_installs(tmp_path, programs):
    [record] = programs.parent.glob("lib/*/site-packages/porthole_dashboard-*/RECORD")
    names = [name for name, *_ in csv.reader(record.read_text().splitlines())]
    own = [name for name in names if not name.startswith(("../", record.parent.name))]
    installed = {name: (record.parents[1] / name).read_bytes() for name in own}
    assert "dashboard/settings.py" in installed
    assert files_in_the_wheel(tmp_path) == installed


def test_the_installed_package_runs_the_demo_and_leaves_nothing_behind(
    tmp_path, monkeypatch, programs
):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.chdir(tmp_path)
    real_database = tmp_path / "real.sqlite3"
    env = {"DATABASE_URL": f"sqlite:///{real_database}"}

    with RunningDemo(tmp_path, porthole=[programs / "porthole"], env=env) as running:
        assert_serves_pages_and_assets(running.signed_in(ADA))
        assert "Warning" not in running.process.output()
        folder = running.printed_path("Logs").parent
        assert folder.is_dir()
        everyone = family(running.process.pid)
        assert {"etcd", "kube-apiserver", "redis-server"} <= {each.name() for each in everyone}
        everyone[0].send_signal(signal.SIGINT)
        everyone[0].send_signal(signal.SIGINT)  # an impatient second Ctrl-C
        running.process.wait_success()
    wait_gone(everyone)
    assert not folder.exists()
    assert not real_database.exists()
    assert "Traceback" not in running.process.output()


def assert_serves_pages_and_assets(session):
    page = session.get("/").text
    assert "<table" in page
    assets = set(re.findall(r'(?:href|src)="(/static/[^"#]+)', page))
    assert {".css", ".js"} <= {Path(asset.partition("?")[0]).suffix for asset in assets}
    statuses = {asset: session.get(asset).status_code for asset in assets}
    assert statuses == dict.fromkeys(assets, 200)
