"""The error that users are meant to read."""


class AirwatchError(Exception):
    """A problem the user can mend. Its message names the cause and the remedy, and no secret.

    It names an argument as Python does, in backticks: `layout=` or `unit=ppb`. The command line
    shows that as its option.
    """


class StoreError(AirwatchError):
    """The database cannot be used, so a run cannot go on."""


class StaleData(AirwatchError):
    """A step was given data that the run has since replaced."""


class TooLittleHistory(AirwatchError):
    """A model needs more days than the network has."""


class SourceDown(AirwatchError):
    """Asking this source for anything more would be useless for now."""
