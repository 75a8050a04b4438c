import httpx

from tests.servers import wait_for


def api(method, url, **body):
    """Prefect answers 503 while its SQLite file is locked, and its own client asks again."""

    def answered():
        response = httpx.request(method, url, json=body, timeout=60)
        return response.status_code != 503 and response

    return wait_for(answered).raise_for_status().json()


def run_deployment(url, deployment):
    """Trigger a deployment through the API, and return its flow run once that has ended."""
    run = api("POST", f"{url}/deployments/{deployment['id']}/create_flow_run")

    def ended():
        latest = api("GET", f"{url}/flow_runs/{run['id']}")
        return latest["state_type"] in ("COMPLETED", "FAILED", "CRASHED", "CANCELLED") and latest

    return wait_for(ended, 240)
