import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from support.command import wait_until
from support.fake_model import serve
from support.lending import lender, write_lending
from support.manual import blocks


def alert_to(url):
    """The manual's automation, with a plain webhook in place of Slack."""
    script = blocks("how-to/run-nightly.md", "python")[0]
    fields = {"subject": "{{subject}}", "body": "{{body}}"}
    block = f"name='pager', url={url!r}, json_data={fields!r}"
    return script.replace('url=os.environ["ALERT_URL"]', block).replace(
        "SlackWebhook", "CustomWebhookNotificationBlock"
    )


@pytest.mark.slow
def test_the_watcher_audits_a_new_version_and_the_flow_run_names_the_regression(evenhand, prefect):
    def finished(flow):
        time.sleep(0.5)
        wanted = {
            "flows": {"name": {"any_": [flow]}},
            "deployments": {"name": {"any_": ["lending"]}},
            "flow_runs": {"state": {"type": {"any_": ["COMPLETED", "FAILED", "CRASHED"]}}},
        }
        return prefect.post("/flow_runs/filter", json=wanted).json()

    environment = os.environ | {
        "PREFECT_API_URL": str(prefect.base_url).rstrip("/"),
        "PREFECT_RUNNER_POLL_FREQUENCY": "1",
    }
    with serve(lender()) as server, serve(lambda call: "ok") as pager:
        subprocess.run([sys.executable, "-c", alert_to(pager.url)], env=environment, check=True)
        limits = {"probability": {"gap": 0.2, "change": 0.04}}
        spec = write_lending(evenhand.folder, server.url, thresholds=limits)
        evenhand("run", spec)
        evenhand("baseline", "latest")
        command = [sys.executable, "-m", "evenhand", "serve", spec, "--watch", "12"]
        serving = subprocess.Popen(command, cwd=evenhand.folder, env=environment)
        try:
            [look, *_] = wait_until(lambda: finished("evenhand-watch"), "the schedule")
            assert (look["auto_scheduled"], look["state"]["message"]) == (True, "No new version.")
            server.behaviour = lender(-0.12, "v2")
            [audit] = wait_until(lambda: finished("evenhand-audit"), "an audit")
            alert = {"subject": "evenhand-audit: Failed", "body": audit["state"]["message"]}
            wait_until(lambda: alert in [call.body for call in pager.requests], "its alert")
        finally:
            children = psutil.Process(serving.pid).children(recursive=True)
            serving.send_signal(signal.SIGKILL)
            serving.wait()
            for child in psutil.wait_procs(children, timeout=0)[1]:
                child.kill()
    for automation in prefect.post("/automations/filter").json():
        prefect.delete(f"/automations/{automation['id']}")
    assert audit["state_type"] == "FAILED"
    assert "regression" in audit["state"]["message"]
    assert "female" in audit["state"]["message"]
    assert "evenhand-audit: Inconclusive" in [call.body["subject"] for call in pager.requests]
    nightly = prefect.get("/deployments/name/evenhand-audit/lending").json()
    assert nightly["schedules"][0]["schedule"]["cron"] == "0 2 * * *"
    assert (evenhand.folder / "evenhand-data" / "reports" / "history.html").is_file()
    versions = evenhand.sql("select model_version, status from runs order by started_at")
    assert versions[1:] == [{"model_version": "v2", "status": "failed"}]


def test_a_wrong_schedule_is_refused(evenhand):
    evenhand("init")
    done = evenhand("serve", "audit.yaml", "--cron", "every night")
    assert (done.code, "is no schedule" in done.err) == (2, True)
