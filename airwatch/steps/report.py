"""Writing the start page."""

from airwatch.alerts.outlook import outlook
from airwatch.clock import DAY
from airwatch.events import KINDS
from airwatch.report import today
from airwatch.report.pages import evidence_page, write_page
from airwatch.steps.run import Run, log
from airwatch.store import batches, events, forecasts, models, outbox, runs, schema

LOOKS_BACK = 14 * DAY


def write_report(run: Run) -> None:
    log.info("Writing the report")
    moment, history = run.moment, run.recent
    folder, sound = run.reports, run.sound(history)
    with run.database.read() as con:
        known = events.load(con, moment, moment.as_of - LOOKS_BACK, list(KINDS))
        standing = runs.standing_problems(con, moment, but=run.flow)
        issue = forecasts.latest(con, moment)
        stored = {
            "alerts": outbox.recent(con, moment.as_of - LOOKS_BACK, moment),
            "regimes": forecasts.latest_regimes(con, moment, history.today),
            "models": models.current(con, moment).values(),
            "batches": batches.latest(con),
            "credits": schema.credits(con),
        }
    with run.guard("Report"):
        stations = today.stations_now(sound, run.newest, run.index)
        write_page(
            folder / "index.html",
            "today.html",
            setting=run.setting,
            rehearsal=moment.rehearsal,
            flow=run.flow,
            degraded=bool(run.problems),
            problems=list(dict.fromkeys([*run.problems, *sorted(standing)])),
            newest=run.newest,
            stations=stations,
            pollutants=[each for each in history.pollutants if each in run.index.pollutants],
            map=today.map_of(stations),
            charts=today.pollutant_charts(history, issue),
            outlook=outlook(issue, run.index).to_dict("records"),
            events=sorted(
                known, key=lambda e: (e.ended is not None, -e.level, -e.started.timestamp())
            ),
            evidence={
                e.id: evidence_page(e)
                for e in known
                if e.kind == "drift" and (folder / evidence_page(e)).exists()
            },
            notes=run.notes,
            **stored,
        )
        if not run.dry:
            run.say("Report", str(folder / "index.html"))
