"""What a failed run is compared with, and who may see each side."""

import re

from dashboard.demo.scenario import manifests as build
from dashboard.jobs.models import Job
from tests.dashboard.job_page.support import address, read
from tests.dashboard.kinds.watching import at
from tests.support.site import unique


def run(site, team, state, name="", **facts):
    facts = {"generate_name": "" if name else "sweep-"} | facts
    return team.job("job", name or unique("sweep"), state=state, **facts)


def pulled(site, team, job, digest, image="example.org/fit:latest"):
    container = {"name": "main", "image": image}
    pod = build.pod(job, unique("pod"), state="Completed", container=container)
    pod["status"]["containerStatuses"][0]["imageID"] = f"example.org/fit@sha256:{digest * 64}"
    return site.create(pod)[0]


def comparison(client, job):
    found = re.search(r'id="last-success".*?</section>', client.get(address(job)).text, re.DOTALL)
    return found and " ".join(re.sub("<[^>]*>", " ", found[0].partition(">")[2]).split())


def test_it_shows_what_differs_from_a_deleted_success(site, team, new_team):
    good = run(site, team, "succeeded", image="fit:1", labels={"lr": "1", "data": "a"}, gpus=1)
    site.sync()
    site.admin.delete(good)
    run(site, new_team(), "succeeded", image="theirs:9")
    run(site, team, "succeeded", image="other-group:9", generate_name="other-")
    bad = run(site, team, "failed", image="fit:2", labels={"lr": "3", "data": "a"}, gpus=2)
    site.sync()
    guest = site.client(team.guest)
    shown = comparison(guest, bad)
    assert f"{good['metadata']['name']} succeeded" in shown
    assert "Images fit:1 fit:2" in shown and "Labels lr=1 lr=3" in shown
    assert "1: 1 GPU, 1 CPU, 4 GiB" in shown and "1: 2 GPUs, 1 CPU, 4 GiB" in shown
    assert shown.endswith("Unknown: GPU type.")
    told = guest.get(f"/api/v1/jobs/{bad['metadata']['uid']}").json()["verdict"]["paragraphs"]
    assert told[-5].startswith(f"{good['metadata']['name']} succeeded")
    assert told[-4] == "Images: fit:1 in that run, fit:2 in this run."
    assert told[-1] == "Unknown: GPU type."
    assert "Images fit:1" in read(guest, good) and not comparison(guest, good)
    assert site.client(unique("outsider")).get(address(good) + "images/").status_code == 404


def test_a_tag_that_moved_shows_to_those_who_may_list_pods(site, team, member):
    good = run(site, team, "succeeded", "train", image="example.org/fit:latest")
    pod = pulled(site, team, good, "a")
    site.sync()
    site.admin.delete(pod)
    site.admin.delete(good)
    bad = run(site, team, "failed", "train", image="example.org/fit:latest")
    pulled(site, team, bad, "b")
    alone = run(site, team, "failed", "alone")
    site.sync()
    moved = f"fit:latest ({'a' * 12}) example.org/fit:latest ({'b' * 12}) The tag is the same"
    assert moved in comparison(member, bad)
    assert "Nothing that Porthole can compare differs" in comparison(site.client(team.guest), bad)
    assert not comparison(member, alone)

    pulled(site, team, bad, "b", image="example.org/injected:3")
    site.sync()
    assert "injected:3" in comparison(member, bad)
    assert "injected" not in read(site.client(team.guest), bad)


def test_the_steps_that_a_workflow_never_reached_are_no_difference(site, team, member):
    def workflow(name, state, *states):
        steps = tuple(build.Step(f"step-{n}", one, cpus=n + 1) for n, one in enumerate(states))
        return team.job("argo", name, state=state, steps=steps, generate_name="nightly-")

    workflow("good", "succeeded", "succeeded", "succeeded")
    bad = workflow("bad", "failed", "failed", "queued")
    site.sync()
    assert comparison(member, bad).endswith("The same: images, request, GPU type, labels.")


def test_it_is_the_last_success_before_it_or_else_a_later_one(site, team, member):
    states = ("failed", "succeeded", "succeeded", "failed", "succeeded")
    runs = [run(site, team, state) for state in states]
    site.sync()
    for hour, one in enumerate(runs):
        Job.unscoped.filter(uid=one["metadata"]["uid"]).update(created=at(hour))
    names = [one["metadata"]["name"] for one in runs]
    assert comparison(member, runs[3]).startswith(f"Since the last success {names[2]}")
    assert comparison(member, runs[0]).startswith(f"Against a later success {names[4]}")
