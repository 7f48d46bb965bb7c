"""An open log, while its pod is replaced and its job is deleted."""

from playwright.sync_api import expect

from dashboard.demo.scenario import manifests as build
from dashboard.demo.scenario.kubelet import Kubelet
from tests.browser.lab import ADA
from tests.dashboard.job_page.support import address
from tests.support.site import unique
from tests.support.tenancy import grant


def test_it_leads_on_to_the_next_pod_and_ends_with_the_job(lab, page):
    site, node = lab.site, unique("node")
    grant(site.admin, lab.home, build.rule("", "pods", "pods/log"), users=[ADA])
    job = lab.add("train")

    def start(name):
        kubelet.write(lab.home, name, "main", f"hello from {name}\n")
        return site.create(build.pod(job, name, node=node))[0]

    with Kubelet() as kubelet:
        site.create(build.node(node, kubelet_port=kubelet.port))
        first = start("train-a")
        site.sync()
        lab.open(page, f"{address(job)}logs/")
        state = page.locator("#log-state")
        expect(state).to_have_text("Following")

        start("train-b")
        site.admin.delete(first)
        expect(state).to_have_text("This log has ended")
        expect(page.locator("#log-status")).not_to_contain_text("Running")
        expect(page.get_by_role("button", name="Pause")).to_be_hidden()
        page.get_by_role("link", name="The job went on in train-b").click()
        expect(page.locator("#log-lines")).to_have_text("hello from train-b")
        expect(state).to_have_text("Following")

        lab.delete(job)
        expect(page.locator("#job-state")).to_contain_text("Deleted")
        expect(page.locator("#job-state")).not_to_contain_text("Running")
        expect(state).to_have_text("This log has ended")


def test_the_overview_keeps_selection_and_focus_and_offers_no_logs_of_gone_pods(lab, page):
    grant(lab.site.admin, lab.home, build.rule("", "pods"), users=[ADA])
    job = lab.add("train", state="failed")
    pods = lab.site.create(build.pod(job, "train-a", state="Error"))
    lab.site.sync()
    lab.open(page, address(job))
    first = page.locator("#pods").get_by_role("link", name="train-a")
    first.focus()
    first.select_text()
    pods += lab.site.create(build.pod(job, "train-b", state="Error"))
    lab.site.sync("pods")
    expect(page.locator("#pods")).to_contain_text("train-b")
    expect(first).to_be_focused()
    assert page.evaluate("getSelection().toString()") == "train-a"

    expect(page.locator("#commands")).to_contain_text("Follow its logs")
    for pod in pods:
        lab.site.admin.delete(pod)
    lab.site.sync("pods")
    expect(page.locator("#commands")).not_to_contain_text("Follow its logs")
    lab.open(page, address(lab.add("waits", state="queued")))
    expect(page.locator("#commands strong").first).to_have_text("Describe it")
