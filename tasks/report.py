"""Tasks that write the site, and telling Prefect how a run went."""

import re

import httpx
from prefect import State, get_run_logger
from prefect.artifacts import create_markdown_artifact
from prefect.states import Completed

from airwatch.steps import detect, report
from airwatch.steps.run import Summary, log
from tasks.settings import repeatable_task

write_report = repeatable_task(report.write_report)
save_drift_reports = repeatable_task(detect.save_drift_reports)


def publish(summary: Summary) -> State[Summary]:
    """Log the summary, keep it as an artifact, and return the state in which the flow ends."""
    logger = get_run_logger()
    page = [f"# {_plain(summary.title)}"]
    for topic, lines in {"Problems": summary.problems, **summary.lines}.items():
        for line in lines:
            (logger.warning if topic == "Problems" else logger.info)("%s: %s", topic, line)
        if lines:
            page += ["", f"## {topic}", *(f"- {_plain(line)}" for line in lines)]
    key = re.sub("[^a-z0-9]+", "-", f"airwatch-{summary.flow.lower()}")
    try:
        create_markdown_artifact("\n".join(page), key=key)
    except httpx.HTTPError:  # the server may yet come back, and the run has not failed
        log.info("The run has finished. Waiting a few minutes for Prefect's server to record it")
    if summary.problems:
        return Completed(name="Degraded", message=summary.problems[0], data=summary)
    return Completed(data=summary)


def _plain(text: str) -> str:
    """Keep names from turning into Markdown or HTML."""
    return re.sub(r"([\\`*_\[\]<>&!|~#])", r"\\\1", " ".join(text.split()))
