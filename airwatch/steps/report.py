"""Refreshing the site."""

from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock

from airwatch.clock import DAY, Moment, floor_hour
from airwatch.events import KINDS
from airwatch.patterns import Regimes
from airwatch.report.pages import evidence_page
from airwatch.report.site import build_site
from airwatch.report.snapshot import RECENT_DAYS, ForOperators, Snapshot
from airwatch.standards.standard import AVERAGINGS, parameter_of
from airwatch.steps.run import Run, log
from airwatch.store import (
    batches,
    decisions,
    events,
    forecasts,
    models,
    outbox,
    queries,
    runs,
    schema,
    site,
)
from airwatch.store.models import Version
from airwatch.units import conversion
from airwatch.workspace import PUBLIC, Workspace


def write_report(run: Run) -> None:
    """Refresh the site, and the public one too once there is one."""
    log.info("Writing the report")
    with run.guard("Report"):
        page = _build(run, (run.flow, run.status), public=(run.reports / PUBLIC).is_dir())
        if not run.dry:
            run.say("Report", str(page))


def rebuild(workspace: Workspace, public: bool) -> Path:
    """Build the site again as of the last run, and return its start page."""
    workspace.prepare()
    with workspace.database.read() as con:
        last = site.last_run(con)
    now = Moment(floor_hour(datetime.now(UTC), workspace.config.timezone))
    run = Run("report", workspace, Moment(last["as_of"], last["rehearsal"]) if last else now)
    page = _build(run, (last["flow"], last["status"]) if last else None, public)
    return run.reports / PUBLIC / page.name if public else page


def _build(run: Run, outcome: tuple[str, str] | None, public: bool) -> Path:
    snapshot = _snapshot(run, outcome)
    with FileLock(f"{run.database.path}.reports.lock"):  # or two runs' pages would be mixed
        build_site(snapshot, run.reports)
        if public:
            build_site(snapshot.public(), run.reports / PUBLIC)
    return run.reports / "index.html"


def _snapshot(run: Run, outcome: tuple[str, str] | None) -> Snapshot:
    moment, config, setting = run.moment, run.config, run.setting
    history, since = run.history(365, RECENT_DAYS), moment.as_of - RECENT_DAYS * DAY
    sound = run.sound(history)
    with queries.local(run.database) as con:
        visits = schema.records(
            con, queries.VISITS, queries.visit_settings(config.capture_target, moment)
        )
    with run.database.read() as con:
        known = events.load(con, moment, since, list(KINDS))
        known.sort(key=lambda event: event.started, reverse=True)
        known.sort(key=lambda event: len(KINDS) if event.ended else KINDS.index(event.kind))
        versions = models.current(con, moment)
        standing = runs.standing_problems(con, moment, but=run.flow)
        pages = {event.id: evidence_page(event) for event in known if event.kind == "drift"}
        operators = ForOperators(
            run=outcome,
            problems=list(dict.fromkeys([*run.problems, *sorted(standing)])),
            notes=run.notes,
            visits=visits,
            models=list(versions.values()),
            batches=batches.latest(con, 10),
            quarantine=site.quarantine(con),
            decisions=[vars(decision) for decision in decisions.load(con, since)],
            evidence={key: page for key, page in pages.items() if (run.reports / page).exists()},
            undelivered=site.undelivered(con),
        )
        return Snapshot(
            setting=setting,
            rehearsal=moment.rehearsal,
            history=history,
            sound=sound,
            events=known,
            forecasts=forecasts.latest(con, moment),
            verified=site.verified(con, moment, history.today.date()),
            regimes=_regimes(versions.get("regimes")),
            alerts=outbox.recent(con, since, moment),
            credits=schema.credits(con),
            limits=_limits(run),
            stale_hours=config.alerts.feed_hours,
            tiles=config.map_tiles,
            operators=operators,
        )


def _regimes(version: Version | None) -> Regimes | None:
    try:
        return Regimes.from_state(version.arrays()) if version else None
    except (KeyError, ValueError):  # the next daily run trains it again
        return None


def _limits(run: Run) -> dict[str, dict[str, float]]:
    """Return each pollutant's short-term limit values in µg/m³, by a name for the chart."""
    config = run.config
    standard = run.workspace.standard(run.moment.as_of.year)
    limits: dict[str, dict[str, float]] = {}
    for name, limit in standard.limits.items():
        if not limit.is_mean:
            parameter = parameter_of(name)
            scale, _ = conversion(parameter, limit.unit, config.ppb_temperature)
            title = f"limit, {AVERAGINGS[limit.of]}"
            limits.setdefault(parameter, {})[title] = scale * float(limit.value)
    return limits
