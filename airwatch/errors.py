"""The error that users are meant to read."""


class AirwatchError(Exception):
    """A problem the user can mend. Its message names the cause and the remedy, and no secret."""
