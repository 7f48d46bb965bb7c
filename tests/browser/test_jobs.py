"""The jobs page in Chromium, on the demo."""

import re

import pytest
from django.template.loader import render_to_string
from playwright.sync_api import expect

from dashboard.demo.scenario import manifests as build
from dashboard.demo.scenario.people import ADA, LENA, NINA, OMAR
from tests.support.browser import download
from tests.support.site import unique

NAMESPACE = "language-training"
FAILED = "finetune-13b-long-context"


@pytest.fixture
def submit(demo):
    created = []

    def create(name):
        job = build.job("appwrapper", NAMESPACE, name, state="running", submitter=ADA.email)
        created.append(demo.admin.create(job))

    yield create
    for job in created:
        demo.admin.delete(job)


def job_link(page, name):
    return page.get_by_role("link", name=name, exact=True)


def test_a_researcher_filters_and_sees_a_new_job_without_a_reload(demo, page, submit):
    demo.sign_in(page, ADA)
    page.evaluate("window.sameDocument = true")
    expect(page.get_by_role("link", name="Mine")).to_have_attribute("aria-current", "true")
    page.locator("#states").get_by_role("link", name="Failed").click()
    expect(page.locator("tbody .badge", has_not_text="Failed")).to_have_count(0)
    page.keyboard.press("/")
    page.keyboard.type(" Long-Context")
    expect(page).to_have_url(re.compile("q=.*Context"))
    expect(job_link(page, FAILED)).to_be_visible()

    page.get_by_role("link", name="Clear", exact=True).click()
    expect(page.get_by_label("Search jobs")).to_have_value("")
    submit(name := unique("fresh"))
    expect(job_link(page, name)).to_be_visible()

    page.go_back()
    expect(page.get_by_label("Search jobs")).to_have_value(" Long-Context")
    expect(job_link(page, name)).to_have_count(0)
    assert page.evaluate("window.sameDocument")


def test_an_update_keeps_the_open_picker_typed_text_focus_and_scroll(demo, page, submit):
    demo.sign_in(page, LENA, "/?mine=false")
    page.locator("#pick-submitter summary").click()
    typed = page.get_by_label("Find a submitter")
    typed.press_sequentially("ada@")
    page.evaluate("scrollTo(0, 60)")
    submit(name := unique("fresh"))
    expect(job_link(page, name)).to_be_attached()
    expect(typed).to_be_focused()
    expect(typed).to_have_value("ada@")
    expect(page.locator("#pick-submitter label:visible")).to_have_count(1)
    assert page.evaluate("scrollY") == 60

    page.keyboard.press("Enter")
    expect(page.locator("#pick-submitter summary")).to_contain_text(ADA.email)
    expect(page.locator("td.submitter", has_not_text=ADA.email)).to_have_count(0)
    page.keyboard.press("Escape")
    expect(typed).to_be_hidden()

    job_link(page, name).focus()
    submit(newer := unique("newer"))
    expect(job_link(page, newer)).to_be_attached()
    expect(job_link(page, name)).to_be_focused()


def test_an_expired_sign_in_leads_from_a_poll_to_the_sign_in_page(demo, page):
    demo.sign_in(page, ADA, "/?state=failed")
    page.context.clear_cookies()
    expect(page.get_by_role("link", name="Sign in")).to_be_visible()
    assert "state%3Dfailed" in page.url


def test_the_page_says_when_it_is_cut_off_and_recovers(demo, page):
    demo.sign_in(page, ADA)
    page.context.set_offline(True)
    expect(page.get_by_text("Porthole is not answering")).to_be_visible()
    expect(page.get_by_text("Up to date")).to_be_hidden()
    page.context.set_offline(False)
    expect(page.get_by_text("Porthole is not answering")).to_have_count(0)
    assert all("htmx:" in problem for problem in page.problems)
    page.problems.clear()


def test_rows_go_while_access_cannot_be_confirmed(demo, page):
    demo.sign_in(page, ADA)
    refusal = render_to_string("503.html", {"problem": "The API server does not answer."})
    page.route(f"{demo.url}/", lambda route: route.fulfill(status=503, body=refusal))
    expect(page.get_by_role("heading", name="Cannot confirm your access")).to_be_visible()
    assert NAMESPACE not in page.content()
    page.unroute_all()
    expect(page.locator("tbody tr").first).to_be_visible()


def test_filtering_sorting_and_export_work_without_javascript(demo, new_page):
    page = new_page(java_script_enabled=False)
    demo.sign_in(page, LENA, "/?mine=false")
    page.locator("#pick-kind summary").click()
    page.get_by_role("checkbox", name="Flyte").check()
    page.get_by_role("button", name="Filter").click()
    page.get_by_role("link", name="Job", exact=True).click()
    expect(page.locator("th[aria-sort=ascending]")).to_have_text("Job")
    assert set(page.locator("tbody td:nth-child(4)").all_inner_texts()) == {"Flyte"}
    assert {row["Kind"] for row in download(page, "Export CSV")} == {"flyte"}


def test_a_phone_needs_no_sideways_scrolling(demo, new_page):
    page = new_page(viewport={"width": 360, "height": 740})
    demo.sign_in(page, LENA, "/?mine=false")
    page.locator("#pick-submitter summary").click()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.locator(".table-wrap").evaluate("box => box.scrollWidth <= box.clientWidth")


def test_the_list_fits_a_laptop_with_every_column(demo, page):
    demo.sign_in(page, OMAR)
    for query in ("", "&fold=group", "&include_deleted=true&sort=-idle_gpu_hours"):
        page.goto(f"{demo.url}/?mine=false{query}")
        expect(page.get_by_role("columnheader", name="Cost")).to_be_visible()
        assert page.locator(".table-wrap").evaluate("box => box.scrollWidth <= box.clientWidth")


def test_a_newcomer_is_told_what_to_ask_for(demo, page):
    demo.sign_in(page, NINA)
    expect(page.get_by_text("You have no rights to read jobs")).to_be_visible()
    page.get_by_role("link", name="See what to ask an admin for").click()
    expect(page.locator("pre", has_text="RoleBinding").first).to_contain_text(NINA.email)
