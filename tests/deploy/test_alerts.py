"""The chart's alerts, under promtool."""

import re
import shutil
import subprocess

import pytest
import yaml

from tests.deploy.helm import LEAST, ROOT, HelmError, render

OURS = 'namespace="porthole", job="porthole-metrics"'
MINUTES = 70
# Each series, with a healthy value and one that must raise the alert. `a+b` grows by b a minute.
CASES = {
    "PortholeDown": ('porthole_backend_up{backend="redis"}', "1+0", None),
    "PortholeBackendDown": ('porthole_backend_up{backend="redis"}', "1+0", "0+0"),
    "PortholeCacheStale": ('porthole_cache_age_seconds{resource="pods"}', "20+0", "20+60"),
    "PortholeTasksStopped": ("porthole_scheduler_age_seconds{}", "5+0", "5+60"),
    "PortholeTaskFailing": ('porthole_tasks_total{task="audit", result="failure"}', "3+0", "0+1"),
    "PortholeRequestsFailing": ('porthole_requests_total{route="/", status="503"}', "0+1", "0+25"),
    "PortholeHighFindings": ('porthole_findings{severity="high"}', "0+0", "2+0"),
    "PortholeJobsStuck": ('porthole_troubled_jobs{trouble="crash-loop"}', "0+0", "3+0"),
    "PortholeGpusIdle": ("porthole_idle_gpus{}", "7.5+0", "8+0"),
}
HEALTHY = {series: healthy for series, healthy, _ in CASES.values()} | {
    'porthole_requests_total{route="/", status="200"}': "0+75",
    'porthole_requests_total{route="/readyz", status="503"}': "0+50",
    'porthole_tasks_total{task="audit", result="success"}': "0+9",
    'porthole_findings{severity="medium"}': "9+0",
    'porthole_troubled_jobs{trouble="idle"}': "4+0",
}


def groups(**values):
    objects = render(LEAST | {"prometheusRule": {"enabled": True, **values}})
    [rule] = [each for each in objects if each["kind"] == "PrometheusRule"]
    return rule["spec"]["groups"]


def inputs(values, target=OURS):
    """As two web pods report them."""
    return [
        {
            "series": series.replace("{", f'{{{target}, pod="{pod}", '),
            "values": f"{value}x{MINUTES}",
        }
        for series, value in values.items()
        for pod in ("web-a", "web-b")
        if value
    ]


def firing(series, *alerts):
    samples = [{"labels": f'{{alertname="{name}"}}', "value": 1} for name in alerts]
    check = {
        "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
        "eval_time": f"{MINUTES}m",
        "exp_samples": samples,
    }
    return {
        "name": " ".join(alerts) or "quiet",
        "input_series": series,
        "promql_expr_test": [check],
    }


@pytest.fixture
def promtool(tmp_path):
    if not shutil.which("promtool"):
        pytest.skip("This needs promtool on PATH. Debian's prometheus package has it.")

    def check(tests, **values):
        (tmp_path / "rules.yaml").write_text(yaml.safe_dump({"groups": groups(**values)}))
        suite = {"rule_files": ["rules.yaml"], "tests": [t | {"interval": "1m"} for t in tests]}
        (tmp_path / "tests.yaml").write_text(yaml.safe_dump(suite))
        for words in (("check", "rules", "rules.yaml"), ("test", "rules", "tests.yaml")):
            done = subprocess.run(
                ["promtool", *words], cwd=tmp_path, capture_output=True, text=True
            )
            assert done.returncode == 0, done.stdout + done.stderr

    return check


def test_every_alert_has_a_case_and_a_row_in_the_manual():
    [group] = groups()
    manual = re.findall(
        r"^\| `(Porthole\w+)` \|", (ROOT / "docs/alerts.md").read_text(), re.MULTILINE
    )
    assert [rule["alert"] for rule in group["rules"]] == list(CASES) == manual


def test_each_fault_raises_its_own_alert_once_and_no_other(promtool):
    faults = [
        firing(inputs(HEALTHY | {series: bad}), name) for name, (series, _, bad) in CASES.items()
    ]
    promtool([firing(inputs(HEALTHY)), *faults])


def test_a_pod_monitors_series_count_and_another_installs_do_not(promtool):
    broken = HEALTHY | {series: bad for series, _, bad in CASES.values() if bad}
    ours = inputs(HEALTHY, 'namespace="porthole", job="porthole/porthole"')
    promtool([firing(ours + inputs(broken, 'namespace="staging", job="porthole-metrics"'))])


def test_thresholds_and_labels_can_be_chosen(promtool):
    values = HEALTHY | {'porthole_troubled_jobs{trouble="crash-loop"}': "3+0"}
    alert = {
        "exp_labels": {"namespace": "porthole", "severity": "info", "team": "ml"},
        "exp_annotations": {
            "summary": "GPUs held by idle jobs: 7.5.",
            "dashboard": "https://porthole.example.org/?mine=false&trouble=idle",
        },
    }
    told = {"eval_time": f"{MINUTES}m", "alertname": "PortholeGpusIdle", "exp_alerts": [alert]}
    test = firing(inputs(values), "PortholeGpusIdle") | {"alert_rule_test": [told]}
    promtool([test], idleGpus=0.5, stuckJobs=4, alertLabels={"team": "ml"})


def test_an_alert_can_be_left_out_by_its_exact_name():
    [group] = groups(disabled=["PortholeGpusIdle"])
    assert {rule["alert"] for rule in group["rules"]} == set(CASES) - {"PortholeGpusIdle"}
    with pytest.raises(HelmError, match="names no alert: GpusIdle"):
        groups(disabled=["GpusIdle"])
