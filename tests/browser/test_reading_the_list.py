"""What a reader chooses, types and scrolls to on the Jobs page is kept, and nothing else is."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.lab import BEN, CY, names

PHONE = {"viewport": {"width": 375, "height": 667}, "has_touch": True, "is_mobile": True}


@pytest.fixture
def lab(lab):
    lab.add("resnet", state="failed", message="It failed at length. " * 20)
    lab.add("llama", CY, labels={"project": "atlas"})
    lab.add("night-1", BEN, labels={"project": "owl"})
    lab.add("night-2", BEN, labels={"project": "owl"})
    return lab


def menu(page, name):
    page.locator(f"#pick-{name} > summary").click()
    return page.locator(f"#pick-{name}")


def test_twelve_even_rows_fit_a_laptop_and_chosen_columns_are_kept(lab, new_page):
    page = new_page(viewport={"width": 1440, "height": 900})
    lab.copy("resnet", 20)
    lab.open(page, "/?mine=false")
    boxes = [row.bounding_box() for row in page.locator("tbody tr").all()]
    assert len({round(box["height"]) for box in boxes}) == 1
    assert boxes[11]["y"] + boxes[11]["height"] <= 900
    expect(page.locator("td .label")).to_have_count(0)

    columns = menu(page, "columns")
    columns.get_by_label("Labels").check()
    columns.get_by_label("Kind").uncheck()
    columns.get_by_role("button", name="Apply").click()
    expect(page).to_have_url(f"{lab.url}/?mine=false")
    page.get_by_role("link", name="project=atlas").click()
    expect(names(page)).to_have_text(["llama"])
    expect(page.get_by_role("columnheader", name="Kind")).to_have_count(0)
    assert "Kind" in page.request.get(f"{lab.url}/?format=csv").text()
    menu(page, "columns").get_by_role("button", name="Reset").click()
    expect(page.get_by_role("columnheader", name="Kind")).to_have_count(1)


def test_back_finds_the_scroll_and_a_search_typed_just_before_a_click(lab, page):
    lab.copy("resnet", 60)
    lab.open(page, "/?mine=false")
    following = page.get_by_role("link", name="Next")
    following.scroll_into_view_if_needed()
    before = page.evaluate("scrollY")
    following.click()
    expect(names(page)).to_have_count(14)
    page.go_back()
    expect(names(page)).to_have_count(50)
    assert page.evaluate("scrollY") == before > 0

    page.evaluate("""() => {
      const input = document.querySelector(".search input");
      input.value = "llama";
      input.dispatchEvent(new Event("input", { bubbles: true }));
      document.querySelector("td.job > a").click();
    }""")
    page.wait_for_url(re.compile("/jobs/"))
    page.go_back()
    expect(names(page)).to_have_text(["llama"])


@pytest.mark.parametrize("filtered", [True, False])
def test_leaving_a_fold_brings_back_the_namespace_filter(lab, page, filtered):
    address = "/?mine=false&fold=label%3Aproject" + f"&namespace={lab.home}" * filtered
    lab.open(page, address)
    page.locator("tr.fold a").click()
    page.get_by_role("link", name="Back to the list").click()
    expect(page).to_have_url(lab.url + address)


def test_a_menu_closes_after_tab_and_drops_what_was_not_applied(lab, page):
    lab.open(page, "/?mine=false")
    period = menu(page, "period")
    period.get_by_label("From").fill("1m")
    period.get_by_role("button", name="Apply").focus()
    page.keyboard.press("Tab")
    expect(page.locator(".menu[open]")).to_have_count(0)
    page.get_by_label("Search jobs").fill("llama")
    expect(page).to_have_url(re.compile("q=llama"))
    assert "since" not in page.url


def test_text_abandoned_in_a_picker_or_ticks_in_columns_are_dropped(lab, page):
    lab.open(page, "/?mine=false")
    menu(page, "columns").get_by_label("Labels").check()
    picker = menu(page, "submitter")
    picker.get_by_role("searchbox").fill("nobody")
    page.keyboard.press("Escape")
    expect(picker.locator(".options label[hidden]")).to_have_count(0)
    page.get_by_label("Search jobs").press("Enter")
    page.wait_for_function("() => request === null")
    assert "nobody" not in page.url
    expect(menu(page, "columns").get_by_label("Labels")).not_to_be_checked()


def test_a_period_applied_with_enter_and_a_search_before_refresh_are_kept(lab, page):
    lab.open(page, "/?mine=false")
    page.route("**/refresh/", lambda route: route.fulfill(status=204))  # the lab has no worker
    start = menu(page, "period").get_by_label("From")
    start.fill("3d")
    start.press("Enter")
    expect(page.locator(".menu[open]")).to_have_count(0)
    with page.expect_request(lambda request: request.method == "POST") as refresh:
        page.evaluate("""async () => {
          await new Promise((later) => setTimeout(later));  // after the menu's toggle event
          const input = document.querySelector(".search input");
          input.value = "llama";
          input.dispatchEvent(new Event("input", { bubbles: true }));
          document.querySelector(".actions form button").click();
        }""")
    assert {"q=llama", "since=3d"} <= set(re.split("[?&]", refresh.value.post_data_json["next"]))


def test_a_service_account_is_known_by_its_own_name(lab, page):
    account = "system:serviceaccount:a-namespace-with-a-long-name:nightly"
    lab.copy("resnet", 1, submitter=lambda _: account)
    lab.open(page, "/?mine=false")
    cell = page.locator("td.submitter", has_text=account)
    assert cell.evaluate("cell => cell.scrollWidth <= cell.clientWidth")


def test_on_a_phone_a_picker_stays_under_the_finger(lab, new_page):
    page = new_page(**PHONE)
    lab.open(page)
    option = menu(page, "submitter").locator("label", has_text=BEN)
    summary = page.locator("#pick-submitter > summary")
    before = option.bounding_box()["y"], summary.bounding_box()["x"]
    option.tap()
    expect(names(page)).to_have_count(2)
    after = option.bounding_box()["y"], summary.bounding_box()["x"]
    assert after == pytest.approx(before, abs=1)
