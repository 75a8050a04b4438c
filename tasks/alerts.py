"""Tasks that decide what to say, and send it."""

from airwatch.steps import advise
from airwatch.steps import announce as rules
from airwatch.steps import deliver as outbox
from tasks.settings import repeatable_task

issue_advisories = repeatable_task(advise.issue_advisories)
announce = repeatable_task(rules.announce)
deliver = repeatable_task(outbox.deliver)
send_heartbeat = repeatable_task(outbox.send_heartbeat)
