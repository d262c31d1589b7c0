"""ILM, SLM, ISM and their kin.

Indices and snapshots are real. The lifecycle replies are constructed from the specifications, except where a
test reads a recorded one.
"""

import time
from datetime import UTC, datetime, timedelta

DELETE = {"delete": {"min_age": "30d", "actions": {"delete": {}}}}
ROLLOVER = {"hot": {"actions": {"rollover": {"max_age": "1d"}}}}
ILM_POLICIES = {
    name: {"policy": {"phases": phases}}
    for name, phases in {"month": DELETE, "rolling": ROLLOVER | DELETE, "forever": ROLLOVER}.items()
}


def ago(days):
    return int((time.time() - days * 86400) * 1000)


def days_left(row):
    left = row["expires_at"] and datetime.fromisoformat(row["expires_at"]) - datetime.now(UTC)
    return None if left is None else round(left / timedelta(days=1))


def ilm(policy, age, where="hot/complete/complete", error=None):
    phase, action, step = where.split("/")
    entry = {
        "managed": True,
        "policy": policy,
        "lifecycle_date_millis": ago(age),
        "phase_time_millis": ago(0),
    }
    entry |= {"phase": phase, "action": action, "step": step}
    return entry | ({"step": "ERROR", "failed_step": step, "step_info": {"reason": error}} if error else {})


def findings(cli, id):
    return [found for found in cli("health", "report", "--json").json["findings"] if found["id"] == id]


def snapshot(live, name, **body):
    live.request("PUT", f"/_snapshot/r/{name}?wait_for_completion=true", body)


def slm(success=1, failure=3, **retention):
    details = '{"type":"snapshot_exception","reason":"bucket is gone","stack_trace":"at org.elasticsearch"}'
    return {
        "policy": {"repository": "r", "schedule": "0 30 1 * * ?", "retention": retention},
        "last_success": {"time": ago(success)},
        "last_failure": {"time": ago(failure), "details": details},
    }


def ism_policy(name, actions=(), **conditions):
    hot = {
        "name": "hot",
        "actions": actions,
        "transitions": [{"state_name": "end", "conditions": conditions}],
    }
    states = [hot, {"name": "end", "actions": [{"retry": {"count": 3}, "delete": {}}]}]
    hook = {"destination": {"slack": {"url": "https://hooks.example.com/services/hush"}}}
    return {"_id": name, "policy": {"default_state": "hot", "states": states, "error_notification": hook}}


def ism(name, **more):
    state = {"name": "hot", "start_time": ago(1)}
    return {"policy_id": name, "index_creation_date": ago(28), "state": state, **more}
