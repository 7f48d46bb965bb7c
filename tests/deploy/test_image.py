"""The Dockerfile's steps, run in a folder, since no Docker engine runs here."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from tests.deploy.helm import ROOT
from tests.support.stack import clean_environment


def test_the_build_stage_installs_porthole_from_what_it_copies(tmp_path):
    stage = re.search(r"AS build\n(.*?)\nFROM", (ROOT / "Dockerfile").read_text(), re.DOTALL)[1]
    let_in = re.findall(r"^!(.+)$", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
    source, prefix = tmp_path / "src", tmp_path / "porthole"
    source.mkdir()
    env = clean_environment()
    env["PATH"] = os.pathsep.join([f"{prefix}/bin", str(Path(sys.executable).parent), env["PATH"]])

    def run(command, folder=source):
        done = subprocess.run(
            command, shell=True, cwd=folder, env=env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    for instruction, arguments in re.findall(r"^(COPY|RUN) (.+)$", stage, re.MULTILINE):
        if instruction == "RUN":
            run(arguments.replace("/opt/porthole", str(prefix)))
            continue
        *names, target = arguments.split()
        assert set(names) <= set(let_in)
        for name in names:
            (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(
                ROOT / name, source / target
            )

    # The last stage keeps only the environment, which has no demo extra.
    shutil.rmtree(source)
    env |= {"PORTHOLE_DATA_DIR": str(tmp_path), "PORTHOLE_URL": "https://porthole.example.org"}
    assert run(f"{prefix}/bin/porthole migrate", tmp_path) == "The database is up to date.\n"
    check = "django-admin check --deploy --fail-level WARNING --settings dashboard.settings"
    assert "no issues (0 silenced)" in run(f"{prefix}/bin/{check}", tmp_path)
    shutil.rmtree(prefix)
