import re

import pytest
from playwright.sync_api import expect

from dashboard.ops.processes import wait_until
from tests.dashboard.ops.commands.watching import job_names
from tests.support.demo import RunningDemo
from tests.support.stack import Session


def test_a_preview_shows_anyones_view_and_writes_nothing(tmp_path, own_cluster, page):
    before = len(own_cluster.audit_events())
    with RunningDemo(tmp_path, f"--kubeconfig={own_cluster.admin_kubeconfig}") as preview:
        [link] = re.findall(r"http\S+key=\S+", preview.process.output())
        with pytest.raises(AssertionError, match="printed in its terminal"):
            Session(preview.url).sign_in(username="neighbour")

        def owner():
            session = Session(preview.url)
            session.get(link)
            return session

        sailor = owner().sign_in(username="oidc:Zoë", groups="a, b\r\n\r\nsailors")
        assert wait_until(lambda: job_names(sailor), "the job") == ["chart-the-bay"]
        me = sailor.get("/api/v1/me").json()
        assert me["username"] == "oidc:Zoë"
        assert {"a, b", "sailors"} <= set(me["groups"])
        # The kubeconfig is an admin's, but the view is the named person's.
        assert job_names(owner().sign_in(username="landlubber")) == []

        page.goto(link)
        page.get_by_role("link", name="Sign in").click()
        page.get_by_label("Username").fill("skipper")
        page.get_by_label("Groups").fill("sailors")
        page.get_by_role("button", name="Sign in").click()
        expect(page.get_by_text("chart-the-bay").first).to_be_visible()
        page.close()

    others = {
        (event["verb"], event["objectRef"]["resource"])
        for event in own_cluster.audit_events()[before:]
        if event["user"]["username"] == "admin" and event["verb"] not in ("get", "list", "watch")
    }
    assert others == {("create", "subjectaccessreviews"), ("create", "selfsubjectrulesreviews")}
