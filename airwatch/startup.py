"""What a process that exists only to run airwatch can spare itself."""

import atexit
import gc


def collect_seldom() -> None:
    """Our libraries make a million lasting objects, which Python would search again and again.

    That search for garbage takes a third of the time of importing them, and a second at exit.
    """
    gc.set_threshold(50_000, 20, 20)
    atexit.register(gc.freeze)
