import time
from contextlib import closing
from dataclasses import replace

import pytest

from dashboard.demo.crds import CRDS, install_crds
from dashboard.ops.processes import wait_until
from tests.faults.drill import TAKEOVER_SECONDS
from tests.support.reading import words
from tests.support.tenancy import WORKFLOWS

[ARGO] = [crd for crd in CRDS if crd.kind == "Workflow"]


@pytest.fixture(scope="module")
def stack_options():
    return {"database": "sqlite"}


def argo_status(drill):
    resources = drill.get("/api/v1/status").json()["resources"]
    return next(each for each in resources if each["resource"] == WORKFLOWS)


def test_portholes_own_right_withdrawn(drill):
    drill.submit("pipeline", "argo")
    drill.wait_for_rows()
    role = drill.admin.get("rbac.authorization.k8s.io/v1", "ClusterRole", "porthole")
    others = [rule for rule in role["rules"] if rule["apiGroups"] != [ARGO.group]]
    drill.admin.patch(role, {"rules": others})
    try:
        drill.wait_page_says("Out of date", f"own account may not read {WORKFLOWS}")
        drill.change_the_cluster()
        drill.wait_for_rows()
        assert drill.rows()["pipeline"]["deleted"] is None
        drill.submit("unseen", "argo")
    finally:
        drill.admin.patch(role, {"rules": role["rules"]})
    drill.wait_recovered()


def test_a_crd_moved_to_a_new_version(drill):
    drill.submit("pipeline", "argo")
    drill.wait_for_rows()
    crd = ARGO.manifest()
    [old], [new] = (
        crd["spec"]["versions"],
        replace(ARGO, version="v9").manifest()["spec"]["versions"],
    )
    drill.admin.patch(crd, {"spec": {"versions": [old | {"served": False, "storage": False}, new]}})
    try:
        wait_until(lambda: argo_status(drill)["version"] == "v9", "the new version")
        drill.jobs["pipeline"]["apiVersion"] = f"{ARGO.group}/v9"
        drill.wait_recovered()
        drill.delete("pipeline")
        drill.wait_recovered()
    finally:
        drill.admin.patch(crd, {"spec": {"versions": [old, new | {"storage": False}]}})


def test_a_crd_removed_and_installed_again(drill):
    drill.submit("pipeline", "argo")
    drill.wait_for_rows()
    drill.admin.delete(ARGO.manifest())
    drill.delete("pipeline")
    wait_until(lambda: argo_status(drill)["state"] == "absent", "the CRD to go")
    drill.wait_recovered()
    # The API server may end the watch before it has sent the last deletion.
    page = words(drill.get("/?kind=argo&include_deleted=true"))
    assert "Deleted while running" in page or "Went unseen" in page
    install_crds(drill.admin, (ARGO,))
    drill.submit("later", "argo")
    drill.wait_recovered()


def test_sqlites_lock_held_for_longer_than_a_request_waits(drill):
    known = len(drill.stack.processes["worker"].output())
    with closing(drill.stack.connect()) as database:
        database.execute("BEGIN IMMEDIATE")
        drill.change_the_cluster()
        assert set(drill.rows()) >= {"steady", "vanishing"}
        token = drill.browser.cookies["porthole_csrf"]
        refused = drill.browser.post("/sign-out/", {"csrfmiddlewaretoken": token}, timeout=45)
        assert refused.status_code == 503 and "too busy" in refused.text
        time.sleep(2)  # so that the worker has waited longer than that request did
    drill.browser = drill.stack.signed_in(drill.ada)
    drill.wait_recovered(TAKEOVER_SECONDS)
    assert "Traceback" not in drill.stack.processes["worker"].output()[known:]
