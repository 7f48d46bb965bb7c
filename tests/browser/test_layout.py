"""Nothing that a reader needs is clipped, off the screen or broken mid-word, on the demo."""

import pytest
from playwright.sync_api import expect

from dashboard.demo.scenario.people import LENA, OMAR

PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}
LAPTOP = {"viewport": {"width": 1440, "height": 900}}
# The words of an element that begin on one line and end on another.
BROKEN_WORDS = """root => {
  const broken = [], texts = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  for (let text; (text = texts.nextNode()); ) {
    if (!text.parentElement.checkVisibility()) continue;
    for (const word of text.data.matchAll(/\\w+/g)) {
      const range = new Range();
      range.setStart(text, word.index);
      range.setEnd(text, word.index + word[0].length);
      if (new Set([...range.getClientRects()].map(box => box.top)).size > 1) broken.push(word[0]);
    }
  }
  return broken;
}"""
screens = pytest.mark.parametrize("screen", [LAPTOP, PHONE], ids=["laptop", "phone"])


@screens
def test_an_admins_needs_take_one_line_and_the_rest_come_on_demand(demo, new_page, screen):
    page = new_page(**screen)
    demo.sign_in(page, OMAR, "/?mine=false")
    line = page.locator("#attention")
    shown, every = line.locator("a:visible"), line.locator("a").count()
    assert 2 <= shown.count() < every
    assert line.evaluate("line => line.scrollWidth <= line.clientWidth && line.offsetHeight < 32")
    line.locator("summary").click()
    assert shown.count() >= every
    for link in shown.all():
        expect(link).to_be_in_viewport(ratio=0.99)


@screens
def test_no_name_breaks_mid_word(demo, new_page, screen):
    page = new_page(**screen)
    demo.sign_in(page, LENA)
    for path in ("/teams/language/", "/usage/"):
        page.goto(demo.url + path)
        expect(page.locator("main")).to_contain_text("system:serviceaccount:")
        assert page.locator("main").evaluate(BROKEN_WORDS) == [], path


def test_a_phone_shows_the_current_section_and_each_menu_whole(demo, new_page):
    page = new_page(**PHONE)
    demo.sign_in(page, OMAR, "/findings/")
    expect(page.locator(".top nav [aria-current]")).to_be_in_viewport(ratio=0.99)
    page.goto(f"{demo.url}/usage/?by=label:project&then_by=gpu_type&since=30d&kind=argo")
    for menu in page.locator(".choices > .menu, .top .menu").all():
        menu.locator("summary").tap()
        expect(menu.locator(".menu-body")).to_be_in_viewport(ratio=0.99)
        menu.locator("summary").tap()


def test_a_phone_breaks_no_word_in_the_rights_that_were_asked_about(demo, new_page):
    page = new_page(**PHONE)
    demo.sign_in(page, OMAR, "/namespaces/-/why/?user=farah@example.org&where=fraud-detection")
    page.locator("#answer details").evaluate("details => { details.open = true; }")
    expect(page.locator(".verdicts li").first).to_be_visible()
    assert page.locator(".verdicts").evaluate(BROKEN_WORDS) == []
