"""The `health` commands that search a table of people, visits or days for hypotheses."""

from typing import Annotated, Literal

import typer

from airwatch.cli.app import Output
from airwatch.cli.health import (
    REPORTS,
    Date,
    File,
    FirstDay,
    HideBelow,
    Order,
    Reports,
    health,
    number,
)
from airwatch.cli.studies import run_study

__all__ = ["health"]

Outcome = Annotated[str, typer.Option(metavar="COLUMN", help="0 and 1, yes and no, or a count.")]
Exposures = Annotated[list[str], typer.Option(metavar="COLUMN", help="An exposure. Repeatable.")]
Traits = Annotated[
    list[str] | None, typer.Option(metavar="COLUMN", help="Age, weather or the like. Repeatable.")
]
Person = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="Who it is, if people have several rows.")
]
Case = Annotated[
    str | None, typer.Option(help="The outcome that is a case: a value, or 4+ for 4 or more.")
]
Lag = Annotated[
    int | None,
    typer.Option(min=0, max=1096, help="Days from exposure to outcome: 2 for som, otherwise 0."),
]
Seed = Annotated[int, typer.Option(min=0, max=2**31 - 1, help="For the random choices.")]


@health.command()
def som(
    context: typer.Context,
    file: File,
    outcome: Outcome,
    exposure: Exposures,
    trait: Traits = None,
    date: Date = None,
    person: Person = None,
    case: Case = None,
    lag: Lag = None,
    side: Annotated[int, typer.Option(min=2, max=20, help="Nodes along each side.")] = 8,
    clusters: Annotated[int, typer.Option(min=2, max=20, help="Ward clusters of nodes.")] = 5,
    seed: Seed = 0,
    date_order: Order = None,
    first_day: FirstDay = None,
    hide_below: HideBelow = 5,
    reports: Reports = REPORTS,
    output: Output = "table",
) -> None:
    """Map patients by exposure and traits, on unsupervised and supervised Kohonen maps.

    Example: airwatch health som visits-linked.csv --outcome asthma --exposure so2 --trait age
    """
    run_study("health", locals())


@health.command()
def predict(
    context: typer.Context,
    file: File,
    outcome: Outcome,
    exposure: Exposures,
    trait: Traits = None,
    date: Date = None,
    person: Person = None,
    case: Case = None,
    lag: Lag = None,
    split: Annotated[
        Literal["person", "time"] | None,
        typer.Option(help="By default by person, or by time given dates and no --person."),
    ] = None,
    balance: Annotated[
        Literal["weights", "smote", "none"], typer.Option(help="How to even out the classes.")
    ] = "weights",
    explain: Annotated[
        int | None, typer.Option(metavar="LINE", help="Explain the row on this line of the file.")
    ] = None,
    seed: Seed = 0,
    date_order: Order = None,
    first_day: FirstDay = None,
    hide_below: HideBelow = 5,
    reports: Reports = REPORTS,
    output: Output = "table",
) -> None:
    """Compare six classifiers on unseen rows, beside a model without exposure.

    Example: airwatch health predict visits-linked.csv --outcome asthma --exposure so2_lag2
    --trait age --person id
    """
    run_study("health", locals())


@health.command()
def rules(
    context: typer.Context,
    file: File,
    outcome: Outcome,
    exposure: Exposures,
    trait: Traits = None,
    date: Date = None,
    person: Person = None,
    case: Case = None,
    lag: Lag = None,
    support: Annotated[float, number("The least share of rows that a rule covers.", 0)] = 0.05,
    longest: Annotated[int, typer.Option(min=1, max=5, help="Exposures in a rule.")] = 3,
    date_order: Order = None,
    first_day: FirstDay = None,
    hide_below: HideBelow = 5,
    reports: Reports = REPORTS,
    output: Output = "table",
) -> None:
    """Find mixtures of pollutants that go with the outcome, beyond the season and weekday.

    Example: airwatch health rules city.csv --date day --outcome visits --exposure no2
    --exposure o3 --trait temperature
    """
    run_study("health", locals())


@health.command()
def effects(
    context: typer.Context,
    file: File,
    outcome: Outcome,
    exposure: Annotated[
        list[str], typer.Option(metavar="COLUMN", help="The exposure. Any more are confounders.")
    ],
    trait: Annotated[
        list[str], typer.Option(metavar="COLUMN", help="What the effect may vary with. Repeatable.")
    ],
    date: Date = None,
    person: Person = None,
    case: Case = None,
    lag: Lag = None,
    per: Annotated[float | None, number("The rise: 10, or from no to yes.", 1e-6)] = None,
    seed: Seed = 0,
    date_order: Order = None,
    first_day: FirstDay = None,
    hide_below: HideBelow = 5,
    reports: Reports = REPORTS,
    output: Output = "table",
) -> None:
    """Find who is most affected by an exposure, with a causal forest.

    Example: airwatch health effects visits-linked.csv --date day --outcome asthma
    --exposure so2_lag2 --trait age --trait sex
    """
    run_study("health", locals())
