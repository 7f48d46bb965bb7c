"""Why jobs wait, and how the GPUs are shared, read off the demo's pages."""

import re

from playwright.sync_api import expect

from dashboard.demo.scenario.people import BEN, OMAR


def cells(page, table, *words):
    row = page.locator(f"#listing-{table} tbody tr")
    for word in words:
        row = row.filter(has_text=word)
    expect(row).to_have_count(1)
    return [" ".join(text.split()) for text in row.locator("td").all_inner_texts()]


def test_a_researcher_learns_whether_waiting_will_help(demo, page):
    demo.sign_in(page, BEN, "/?state=queued")
    expect(page.get_by_role("row", name="depth-finetune")).to_contain_text("Waiting for quota")
    expect(page.get_by_role("row", name="augment-ablation")).to_contain_text("Preempted")
    expect(page.get_by_role("row", name="video-pretrain-xl")).to_contain_text("May never start")
    page.get_by_role("link", name="video-pretrain-xl").click()
    reason = page.locator("#waiting")
    expect(reason).to_contain_text(
        "32 GPUs, but its queue can give at most 16. That message is up to"
    )
    expect(reason).to_contain_text("request > maximum capacity (32 > 16)")

    reason.get_by_role("link", name="default-queue").click()
    assert cells(page, "admitted-workloads", "detector-release")[1] == "emil@example.org"
    assert "language" not in page.content()
    expect(page.get_by_role("link", name="Cluster quota")).to_have_count(0)


def test_a_researcher_sees_who_else_waits_and_how_long_others_waited(demo, page):
    demo.sign_in(page, BEN, "/?state=queued")
    page.get_by_role("link", name="depth-finetune", exact=True).click()
    expect(page.locator("#waiting")).to_contain_text(re.compile(r"needs \d+ GPUs? more"))
    waits = re.compile(r"waited \d+[mh].* to \d+[mh].*From \d\d+ jobs.*past waits", re.DOTALL)
    expect(page.locator("#past-waits")).to_contain_text(waits)
    expect(page.locator("#also-waiting")).to_contain_text("video-pretrain-xl")
    expect(page.locator("#holding")).to_contain_text("detector-release")
    assert "language" not in page.content()


def test_an_admin_sees_quotas_borrowing_and_both_kinds_of_limit(demo, page):
    demo.sign_in(page, OMAR, "/queues/")
    page.get_by_role("link", name="Cluster quota").click()
    page.get_by_text("Quota by flavor and resource").click()
    assert cells(page, "quotas", "vision-queue", "nvidia")[3:] == ["12 of 8", "4", "8", "No limit"]
    used, _, borrowing, _ = cells(page, "quotas", "language-queue", "nvidia")[3:]
    assert (used.endswith("of 56"), borrowing) == (True, "0 (never borrows)")


def test_an_admin_traces_a_stale_lending_limit_to_the_operators_rights(demo, page):
    demo.sign_in(page, OMAR, "/queues/cluster/")
    slack = page.locator("#slack")
    expect(slack.get_by_role("row", name="gpu-07")).to_contain_text("Cordoned")
    assert cells(page, "lending-limits", "nvidia")[-3:] == ["6", "16", "Differs"]
    expect(slack.locator("pre")).to_contain_text("verbs: [get, list, watch, update, patch]")


def test_a_researcher_asks_where_to_submit(demo, page):
    demo.sign_in(page, BEN, "/queues/")
    page.get_by_role("link", name="Where should I submit?").click()
    page.get_by_label("GPUs in all").fill("2x4")
    expect(page.get_by_role("heading", name="For a job of 8 GPUs")).to_be_visible()
    _, namespace, fit, _, jobs, median, _ = cells(page, "queues", "default-queue")
    assert namespace == "vision-training" and fit.startswith("Has fitted")
    assert int(jobs) >= 10 and "m" in median
