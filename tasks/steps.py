"""The tasks that do the steps of the built-in flows."""

from airwatch.steps.pipeline import Steps
from tasks import alerts, detect, ingest, models, report

TASKS = Steps(
    pull=ingest.pull,
    load_data=ingest.load_data,
    issue_advisories=alerts.issue_advisories,
    detect_events=detect.detect_events,
    detect_drift=detect.detect_drift,
    save_drift_reports=report.save_drift_reports,
    refresh_forecasters=models.refresh_forecasters,
    issue_forecasts=models.issue_forecasts,
    label_days=models.label_days,
    announce=alerts.announce,
    deliver=alerts.deliver,
    write_report=report.write_report,
    send_heartbeat=alerts.send_heartbeat,
)
