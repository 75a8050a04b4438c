"""Commands about forecasts and the models behind them."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from airwatch.cli.app import Format, From, Output, To, open_workspace
from airwatch.cli.output import printable, progress, show, spreadsheet_text
from airwatch.cli.queries import answer
from airwatch.cli.runs import call_flow
from airwatch.clock import local_day, parse_period, parse_time
from airwatch.errors import AirwatchError
from airwatch.parameters import POLLUTANTS

if TYPE_CHECKING:
    import pandas as pd

Statistic = Literal["mean", "max_1h", "max_8h"]


def forecast(
    context: typer.Context,
    station: Annotated[str | None, typer.Option(help="Only this station.")] = None,
    parameter: Annotated[str | None, typer.Option(help="Only this pollutant.")] = None,
    why: Annotated[bool, typer.Option("--why", help="Say what drove each forecast.")] = False,
    output: Output = "table",
) -> None:
    """Show the latest forecast in µg/m³, its 90 % range and the probability of the alert level.

    Example: airwatch forecast --parameter pm25 --why
    """
    from airwatch.store.forecast_queries import LATEST

    detail = ["lead", "rehearsal", *(["model", "issued"] if why else ["driver"])]
    chosen = parameter and pollutant(parameter)
    answer(context, LATEST, output, detail=detail, station=station, parameter=chosen)


def backtest(
    context: typer.Context,
    parameter: Annotated[str, typer.Option(help="The pollutant.")],
    first: Annotated[str, typer.Option("--from", metavar="DATE", help="The first issue day.")],
    last: Annotated[str, typer.Option("--to", metavar="DATE", help="The last issue day.")],
    statistic: Annotated[
        Statistic | None, typer.Option(help="By default max_8h for o3, and otherwise mean.")
    ] = None,
    issue_hour: Annotated[int, typer.Option(min=0, max=23, help="The local hour of issue.")] = 7,
    delay: Annotated[int, typer.Option(min=0, max=336, help="Hours that the feed is late.")] = 0,
    threshold: Annotated[
        float | None,
        typer.Option(min=0, help="Count days above this, in µg/m³. By default the alert level."),
    ] = None,
    save: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="Write every forecast here.")
    ] = None,
    output: Output = "table",
) -> None:
    """Score forecasts as they would have been issued on past days. Nothing is stored.

    Example: airwatch backtest --parameter pm25 --from 2024-01-01 --to 2024-12-31
    """
    parameter = pollutant(parameter)
    if threshold is not None and not math.isfinite(threshold):
        raise AirwatchError("--threshold must be a concentration in µg/m³, such as 75.")
    if save and (save.suffix.lower() != ".csv" or not save.parent.is_dir()):
        raise AirwatchError(f"Cannot save to {save}. Name a .csv file in a folder that exists.")
    workspace = open_workspace(context)
    zone = workspace.config.timezone
    parse_period(first, last, zone)
    start, end = (local_day(parse_time(day, zone), zone) for day in (first, last))
    from airwatch.steps import backtest as step

    target = parameter, statistic or step.usual_statistic(workspace, parameter)
    settings = target, start, end, issue_hour, delay, threshold
    if workspace.config.dask.scheduler:
        done = call_flow("backtest", workspace, *settings)
    else:
        with progress():
            done = step.backtest(workspace, *settings)
    if save:
        names = done.forecasts["station"].map(spreadsheet_text)
        done.forecasts.assign(station=names).to_csv(save, index=False)
    if output != "table":
        scores = done.scores.round(4).assign(parameter=parameter, statistic=target[1])
        return show_frame(scores, output)
    shares = done.forecasts["model"].value_counts(normalize=True)
    published = ", ".join(f"{model} {100 * share:.0f} %" for model, share in shares.items())
    print(f"{' '.join(target)} in µg/m³, issued at {issue_hour:02}:00 from {start} to {end}")
    print(f"Trainings: {done.trainings}. Published: {published}\n")
    by_lead = done.scores.set_index("lead").round(3).T.add_prefix("lead ")
    return show_frame(by_lead.rename_axis("score").reset_index(), output)


def models(
    context: typer.Context,
    name: Annotated[
        str | None, typer.Argument(help='List every version of one, such as "forecast pm25 mean".')
    ] = None,
    pin: Annotated[
        int | None, typer.Option(metavar="VERSION", help="Keep to this version's training.")
    ] = None,
    unpin: Annotated[bool, typer.Option("--unpin", help="Let it be retrained again.")] = False,
    issued: Annotated[
        bool, typer.Option("--issued", help="Score the forecasts that were issued instead.")
    ] = False,
    first: From = None,
    last: To = None,
    output: Output = "table",
) -> None:
    """List the models with their RMSE at lead 1 on unseen days, or pin one.

    Example: airwatch models "forecast pm25 mean" --pin 12
    """
    from airwatch.store.forecast_queries import ISSUED, MODELS

    if pin is not None or unpin:
        if not name or (pin is not None and unpin):
            raise AirwatchError("Name a model, and give either --pin VERSION or --unpin.")
        from airwatch.store import models as stored

        with open_workspace(context).database.write() as con:
            stored.pin(con, name, pin)
        print(printable(f"Unpinned {name}." if unpin else f"Pinned {name} to version {pin}."))
    elif issued:
        answer(context, ISSUED, output, detail=["rehearsal"], days=(first, last), name=name)
    else:
        detail = ["pinned", "rehearsal", "scores", *([] if name else ["action", "reason", "kept"])]
        answer(context, MODELS, output, detail=detail, days=(first, last), name=name)


def pollutant(name: str) -> str:
    if (plain := name.lower().replace(".", "")) not in POLLUTANTS:
        raise AirwatchError(f"{name!r} is not a pollutant. Use one of {' '.join(POLLUTANTS)}.")
    return plain


def show_frame(frame: "pd.DataFrame", output: Format) -> None:
    from airwatch.store.queries import Table

    rows = frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None)
    show(Table(list(frame.columns), list(rows)), output)
