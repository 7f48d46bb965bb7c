"""A page that is kept up by changes equals a fresh load, whatever changed."""

from random import Random

import pytest

from dashboard.demo.scenario import manifests as build
from dashboard.job_list.kept import forget_kept
from dashboard.ops.processes import wait_until
from tenants.access.prepared import forget_prepared
from tenants.sync.registry import SOURCES
from tests.browser.lab import ADA, BEN, poll
from tests.support.tenancy import APPWRAPPERS, grant, new_namespace, reads

STATES = ("queued", "running", "failed", "succeeded")
# Without what the clock changes, and the ids that only an update gives.
SHOWN = """() => {
  const page = document.getElementById("live").cloneNode(true);
  const medians = ".fold :is([data-label=Wait], [data-label='Run time'])";
  const passing = page.querySelectorAll(`time, ${medians}, [name=csrfmiddlewaretoken]`);
  passing.forEach((node) => node.remove());
  for (const node of page.querySelectorAll("*")) {
    node.removeAttribute("data-stamp");
    if (node.id.includes("/")) node.removeAttribute("id");
  }
  return [...page.querySelectorAll("*")].map((node) => [
    node.tagName,
    ...[...node.attributes].map(({ name, value }) => `${name}=${value}`).sort(),
    ...[...node.childNodes].filter((one) => one.nodeType === 3).map((one) => one.data.trim()),
  ].join(" ").trim());
}"""


class Changes:
    def __init__(self, lab, dice):
        self.lab, self.site, self.dice = lab, lab.site, dice
        self.homes = [lab.home, new_namespace(lab.site.admin), new_namespace(lab.site.admin)]
        self.jobs, self.bindings = {}, {}
        self.site.sync()

    def manifest(self, namespace, name):
        choose = self.dice.choice
        facts = {"state": choose(STATES), "submitter": choose((ADA, BEN)), "gpus": 0}
        labels = {"project": choose("ab")}
        manifest = build.job("appwrapper", namespace, name, message=choose("xy"), **facts)
        manifest["metadata"]["labels"] = manifest["metadata"].get("labels", {}) | labels
        return manifest

    def add(self):
        place = self.dice.choice(self.homes), f"job-{self.lab.made}"
        self.jobs[place] = self.lab.create(self.manifest(*place))

    def alter(self):
        place = self.dice.choice(list(self.jobs))
        manifest = self.manifest(*place)
        self.site.admin.patch(manifest, {"metadata": {"labels": manifest["metadata"]["labels"]}})
        self.site.admin.set_status(manifest, manifest.get("status", {}))
        self.lab.sync(manifest)

    def delete(self):
        self.lab.delete(self.jobs.pop(self.dice.choice(list(self.jobs))))

    def turn_a_right(self):
        home = self.dice.choice(self.homes[1:])
        if binding := self.bindings.pop(home, None):
            self.site.admin.delete(binding)
        else:
            self.bindings[home] = grant(self.site.admin, home, reads(APPWRAPPERS), users=[ADA])
        self.site.sync(*(f"{kind}.rbac.authorization.k8s.io" for kind in ("roles", "rolebindings")))

        def listed():
            scope = self.site.viewer(ADA).scope(SOURCES[APPWRAPPERS].resource)
            return home in scope.namespaces.values()

        wait_until(lambda: listed() == (home in self.bindings), "the authorizer", 10)


@pytest.mark.parametrize("query", ["", "?mine=false&sort=state", "?mine=false&fold=label:project"])
def test_after_random_changes_to_jobs_and_rights(lab, new_page, query):
    dice, kept, fresh = Random(query), new_page(), new_page()
    changes = Changes(lab, dice)
    for _ in range(10):
        changes.add()
    for page in (kept, fresh):
        page.add_init_script("window.setInterval = () => {}")  # only the test polls
        lab.open(page, f"/{query}")
    sent = []
    kept.on("response", lambda answer: answer.status == 200 and sent.append(answer))
    steps = [changes.add, changes.alter, changes.alter, changes.delete, changes.turn_a_right] * 3
    for step in dice.sample(steps, len(steps)):
        step()
        kept.evaluate("restsUntil = 0")  # a busy machine makes any page slow
        poll(kept)
        forget_prepared()  # so that the fresh page owes nothing to the kept one
        forget_kept()
        fresh.reload()
        assert kept.evaluate(SHOWN) == fresh.evaluate(SHOWN), step.__name__
    assert "fold" in query or any("data-held" in answer.text() for answer in sent)
