"""What a daily run imports, for the process from which commands are forked."""

import gc
from importlib import import_module

from apprise import URLBase

from airwatch.cli.runs import set_up_prefect

set_up_prefect()
for module in (
    *("airwatch.cli.server", "flows.daily", "prefect.flow_engine", "evidently.metrics"),
    *("airwatch.quality.validation", "airwatch.alerts.channel", "matplotlib.figure"),
    "matplotlib.backends.backend_agg",
):
    import_module(module)
# Apprise's pause of a second between messages would draw the kills away from the sending.
URLBase.throttle = lambda *arguments, **options: None
gc.freeze()  # or each fork would copy every page that the collector looks at
