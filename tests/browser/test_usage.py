"""A lead looks at one person's work, on the demo."""

import pytest
from playwright.sync_api import expect

from dashboard.demo.scenario.people import ADA, LENA
from tests.support.browser import download


def test_a_lead_sees_one_persons_runs_together_and_exports_last_months_gpu_hours(demo, page):
    demo.sign_in(page, LENA)
    page.get_by_role("link", name="Everyone").click()
    expect(page.get_by_role("link", name="Everyone")).to_have_attribute("aria-current", "true")
    page.locator("#pick-submitter summary").click()
    page.get_by_role("checkbox", name=ADA.email).check()
    expect(page.locator("td.submitter", has_not_text=ADA.email)).to_have_count(0)
    kinds = set(page.locator("tbody td:nth-child(4)").all_inner_texts())
    assert kinds >= {"AppWrapper", "Flyte", "Argo"}

    page.get_by_role("link", name="Usage").click()
    last_month = page.get_by_role("navigation", name="Period").get_by_text("Last month")
    last_month.click()
    expect(last_month).to_have_attribute("aria-current", "true")
    [ada] = [row for row in download(page, "Export CSV") if row["Submitter"] == ADA.email]
    shown = page.get_by_role("row", name=ADA.email).get_by_role("cell").nth(1).inner_text()
    assert 0 < float(ada["GPU-hours"]) == pytest.approx(float(shown.replace(",", "")), abs=0.5)

    page.get_by_role("table").get_by_role("link", name=ADA.email).click()
    expect(page.locator(".listing-foot")).to_contain_text(f"of {ada['Jobs']}")
