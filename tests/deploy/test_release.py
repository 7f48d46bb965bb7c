"""The release workflow, as far as it can be checked without GitHub."""

import os
import re
import shutil
import subprocess

import yaml

from tests.deploy.helm import LEAST, ROOT, VERSION, helm
from tests.support.programs import program

WORKFLOW = ROOT / ".github/workflows/release.yml"


def run_step(start, folder, **env):
    jobs = yaml.safe_load(WORKFLOW.read_text())["jobs"].values()
    [script] = [
        s["run"] for job in jobs for s in job["steps"] if s.get("name", "").startswith(start)
    ]
    env["PATH"] = f"{program('helm').parent}:{os.defpath}"
    return subprocess.run(["bash", "-ec", script], cwd=folder, env=env, capture_output=True)


def test_actionlint_finds_nothing():
    done = subprocess.run([program("actionlint"), WORKFLOW], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


def test_every_action_is_named_by_its_commit():
    used = re.findall(r"uses: (\S+)", WORKFLOW.read_text())
    assert used and not [one for one in used if not re.search("@[0-9a-f]{40}$", one)]


def test_only_the_tag_of_this_version_is_released():
    tags = {f"v{VERSION}": 0, f"v{VERSION}0": 1, "v9.9.9": 1}
    assert {tag: run_step("Check", ROOT, GITHUB_REF_NAME=tag).returncode for tag in tags} == tags


def test_its_tests_may_skip_what_a_runner_lacks(tmp_path):
    (script := tmp_path / "scripts/test").parent.mkdir()
    script.write_text('#!/bin/sh\necho "$CI"\n')
    script.chmod(0o755)
    assert run_step("Run the quick tests", tmp_path, CI="true").stdout == b"false\n"


def test_the_published_chart_names_the_published_image(tmp_path):
    shutil.copytree(ROOT / "deploy/chart", tmp_path / "deploy/chart")
    assert b"Set the repository variable" in run_step("Package", tmp_path, REGISTRY="").stderr
    assert run_step("Package", tmp_path, REGISTRY="registry.example.org/ml").returncode == 0
    values = {name: value for name, value in LEAST.items() if name != "image"}
    rendered = helm("template", tmp_path / f"dist/porthole-{VERSION}.tgz", values=values)
    assert f'image: "registry.example.org/ml/porthole:{VERSION}"' in rendered


def test_what_is_signed_is_what_the_registry_says_was_pushed(tmp_path):
    image, chart = (f"sha256:{letter * 64}" for letter in "ab")
    stand_ins = {  # each prints its last line as the real one does
        "BASH_FUNC_docker%%": f'() {{ echo "1.2.3: digest: {image} size: 1573"; }}',
        "BASH_FUNC_helm%%": f'() {{ echo "Digest: {chart}" >&2; }}',
    }
    env = {"GITHUB_OUTPUT": str(tmp_path / "output"), "GITHUB_REF_NAME": "v1.2.3"}
    silent = {"BASH_FUNC_docker%%": "() { true; }"}
    assert run_step("Push", tmp_path, **env, **stand_ins | silent).returncode == 1
    assert run_step("Push", tmp_path, **env, **stand_ins).returncode == 0
    assert (tmp_path / "output").read_text() == f"image={image}\nchart={chart}\n"
