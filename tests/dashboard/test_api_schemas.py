"""Lists are serialized without validation, so their answers are held to the schema here."""

import pytest
from jsonschema import Draft202012Validator

from dashboard.demo import scenario
from dashboard.demo.cluster import LocalCluster
from dashboard.demo.crds import install_crds
from dashboard.demo.scenario import manifests as build
from dashboard.demo.scenario.people import ADA, NINA, OMAR
from dashboard.ownership.tasks import audit


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with LocalCluster(tmp_path_factory.mktemp("cluster")) as cluster:
        install_crds(cluster.admin)
        scenario.populate(cluster)
        yield cluster


def closed(schema):
    """A copy under which a field that the schema does not describe is an error."""
    if isinstance(schema, list):
        return [closed(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    copy = {key: closed(value) for key, value in schema.items()}
    return {"additionalProperties": False} | copy if "properties" in schema else copy


def problems(document, route, response):
    answers = document["paths"][route]["get"]["responses"]
    schema = answers[str(response.status_code)]["content"]["application/json"]["schema"]
    validator = Draft202012Validator(
        closed(schema | {"components": document["components"]}),
        format_checker=Draft202012Validator.FORMAT_CHECKER,
    )
    errors = validator.iter_errors(response.json())
    return [f"{route} {error.json_path}: {error.message:.200}" for error in errors]


def queries(operation):
    """The longest page, with each switch on and with each way to group."""
    parameters = {one["name"]: one["schema"] for one in operation["parameters"]}
    if "limit" not in parameters:
        return [{}]
    every = {"limit": 500} | {name: "true" for name in parameters if name.startswith("include_")}
    return [every, *(every | {"by": by} for by in parameters.get("by", {}).get("enum", ()))]


def test_every_answer_matches_its_schema(site):
    site.sync()
    site.create(*build.contributor("ada-workspace", "guest@example.org"))  # for the change log
    site.sync()
    audit()
    admin = site.client(OMAR.username, *OMAR.groups)
    document = admin.get("/api/v1/openapi.json").json()
    routes = {route: item["get"] for route, item in document["paths"].items() if "{" not in route}
    found = []
    for person in (OMAR, ADA, NINA):
        client = site.client(person.username, *person.groups)
        for route, operation in routes.items():
            for query in queries(operation):
                response = client.get(route, query)
                assert response.status_code == 200, (route, response.text)
                if person is OMAR and query:
                    assert response.json()["items"], f"The demo has no rows for {route}."
                found += problems(document, route, response)
            if "422" in operation["responses"]:
                found += problems(document, route, client.get(route, {"limit": "many"}))
    assert found == []

    # The check itself must notice a wrong type, a wrong time and a field too many.
    response = admin.get("/api/v1/jobs", {"limit": 1})
    response.json()["items"][0].update(gpus="8", created="yesterday", unheard_of=1)
    assert len(problems(document, "/api/v1/jobs", response)) == 3
