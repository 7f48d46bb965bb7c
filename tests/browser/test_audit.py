"""An access review, on the demo."""

from playwright.sync_api import expect

from dashboard.demo.scenario import manifests as build
from dashboard.demo.scenario.audit import FORMER_OWNER
from dashboard.demo.scenario.people import OMAR
from tests.support.browser import download


def test_an_admin_finds_the_drift_sees_who_still_has_admin_and_exports_the_review(demo, page):
    demo.sign_in(page, OMAR)
    page.get_by_role("link", name="Namespaces").click()
    page.get_by_role("link", name="High: owner-drift").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("fraud-detection")
    expect(page.locator("#chain li", has_text="Disagrees")).to_have_count(3)
    expect(page.locator("#findings")).to_contain_text(f"{FORMER_OWNER} still has admin")

    page.locator("#who-can").get_by_role("link", name=FORMER_OWNER).click()
    expect(page.get_by_role("row", name="namespaceAdmin")).to_contain_text("fraud-detection")
    page.get_by_role("link", name="By person").click()
    [held] = [r for r in download(page, "Export access review") if r["Subject"] == FORMER_OWNER]
    assert (held["Namespace"], held["Change access"]) == ("fraud-detection", "Yes")


def test_a_finding_appears_and_clears_on_an_open_page(demo, page):
    demo.sign_in(page, OMAR, "/findings/")
    finding = page.get_by_text("RoleBinding passing names ClusterRole absent").first
    binding = demo.admin.create(build.binding("scratch", "passing", "absent", groups=["team"]))
    expect(finding).to_be_visible()
    demo.admin.delete(binding)
    expect(finding).to_have_count(0)
