"""An access review, on the demo."""

from datetime import timedelta

from playwright.sync_api import expect

from dashboard.demo.scenario import manifests as build
from dashboard.demo.scenario.audit import FORMER_OWNER
from dashboard.demo.scenario.past_access import CONTRACTOR
from dashboard.demo.scenario.people import NINA, OMAR
from dashboard.demo.scenario.seeding import seeded_at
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


def test_an_auditor_finds_who_could_get_in_on_a_past_day(demo, page):
    demo.sign_in(page, OMAR, "/namespaces/language-training/")
    expect(page.get_by_text(CONTRACTOR).first).to_be_visible()  # under Changes
    day = seeded_at(demo.admin) - timedelta(days=18)
    page.get_by_text("Past date", exact=True).click()
    page.get_by_label("On a past date").fill(f"{day:%-d %b %Y}")
    page.get_by_role("button", name="Show").click()
    page.locator("#who-could").get_by_role("link", name=CONTRACTOR).click()
    expect(page.get_by_role("row", name="incident")).to_contain_text("language-training")
    [held] = download(page, "Export grants as CSV")
    assert (held["From"], held["Change access"]) == (f"{day:%Y-%m-%d} 09:15:00", "Yes")
    page.get_by_role("link", name="Back to today").click()
    expect(page.locator("#direct")).not_to_contain_text("incident")


def test_the_header_follows_new_rights(demo, page):
    demo.sign_in(page, NINA, "/access/")
    section = page.get_by_role("navigation", name="Main").get_by_role("link", name="Namespaces")
    expect(section).to_have_count(0)
    binding = demo.admin.create(
        build.binding("scratch", "nina", "kubeflow-view", users=[NINA.email])
    )
    try:
        expect(section).to_be_visible()
    finally:
        demo.admin.delete(binding)
    expect(section).to_have_count(0)


# Words in headings and cells that take several lines, though one would hold them.
BROKEN_WORDS = r"""() => {
  const broken = [], texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  for (let text; (text = texts.nextNode()); ) {
    const holder = text.parentElement.closest("h1, h2, h3, th, dt, tr");
    if (!holder || !text.parentElement.checkVisibility()) continue;
    for (const word of text.data.matchAll(/\S+/g)) {
      const range = document.createRange();
      range.setStart(text, word.index);
      range.setEnd(text, word.index + word[0].length);
      const parts = [...range.getClientRects()];
      const width = parts.reduce((sum, part) => sum + part.width, 0);
      if (parts.length > 1 && width < 300) broken.push(word[0]);
    }
  }
  return broken;
}"""
CLIPPED = """() => [...document
  .querySelectorAll(".listing .table-wrap, main .tabs, .views .segments")]
  .filter(one => one.scrollWidth > one.clientWidth + 1).map(one => one.ariaLabel)"""


def test_a_phone_breaks_no_heading_or_name_that_fits_on_a_line(demo, page):
    page.set_viewport_size({"width": 390, "height": 844})
    demo.sign_in(page, OMAR, "/namespaces/")
    for path in (
        "/namespaces/",
        "/profiles/",
        "/namespaces/-/review/",
        "/namespaces/-/person/?user=farah@example.org",
        "/namespaces/fraud-detection/",
    ):
        page.goto(demo.url + path)
        expect(page.locator("tbody tr").first).to_be_visible()
        assert page.evaluate(BROKEN_WORDS) == [], path
        assert not page.evaluate(CLIPPED), path
    page.goto(f"{demo.url}/queues/")
    assert not page.evaluate(CLIPPED)


def test_a_wide_page_shows_every_ability_without_scrolling(demo, page):
    demo.sign_in(page, OMAR, "/namespaces/-/review/")
    assert not page.evaluate(CLIPPED)
    page.goto(f"{demo.url}/namespaces/fraud-detection/")
    page.get_by_text("Kubernetes’ own components").click()
    assert not page.evaluate(CLIPPED)
