"""From the jobs table to why a job died, on the demo."""

from playwright.sync_api import expect

from dashboard.demo.scenario.featured import FAILED_WITH_LOG, FAILED_WITHOUT_PODS
from dashboard.demo.scenario.people import ADA


def open_job(demo, page, name):
    demo.sign_in(page, ADA, f"/?q={name}")
    page.get_by_role("link", name=name, exact=True).click()


def test_three_clicks_lead_from_sign_in_to_the_line_that_killed_the_job(demo, page):
    page.goto(demo.url)
    page.get_by_role("link", name="Sign in").click()
    page.get_by_role("button", name=ADA.name).click()
    page.get_by_role("link", name=FAILED_WITH_LOG, exact=True).click()
    expect(page.get_by_text("torch.OutOfMemoryError: CUDA out of memory")).to_be_in_viewport()


def test_a_job_whose_pods_are_gone_still_says_how_they_died(demo, page):
    open_job(demo, page, FAILED_WITHOUT_PODS)
    verdict = page.locator("#verdict")
    expect(verdict).to_contain_text("ran out of memory and was killed on node gpu-")
    expect(verdict).to_contain_text("deletionOnFailureGracePeriodDuration")
    store = verdict.get_by_role("link", name="Look in the log store")
    assert store.get_attribute("href").endswith(f"job={FAILED_WITHOUT_PODS}")


def test_a_workflow_marks_its_failed_step(demo, page):
    open_job(demo, page, "benchmark-release")
    expect(page.get_by_role("row", name="generate Succeeded")).to_be_visible()
    page.get_by_role("row", name="score(2)").get_by_role("link").click()
    expect(page.get_by_text("FileNotFoundError")).to_be_visible()


def test_a_crashing_container_has_its_previous_log(demo, page):
    open_job(demo, page, "resume-from-checkpoint")
    expect(page.locator("#verdict")).to_contain_text("keeps crashing")
    page.get_by_role("link", name="Logs", exact=True).click()
    page.get_by_role("link", name="Previous attempt").click()
    expect(page.get_by_text("--previous")).to_be_visible()
    expect(page.get_by_text("Traceback")).to_be_visible()


def test_the_manifest_masks_a_token(demo, page):
    open_job(demo, page, FAILED_WITH_LOG)
    page.get_by_role("link", name="Manifest").click()
    expect(page.locator("pre", has_text="HF_TOKEN")).to_be_visible()
    assert "hf_thisIsOnlyADemoValue" not in page.content()
