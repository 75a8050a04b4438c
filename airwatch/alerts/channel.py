"""Sending through Apprise. A destination's URL is a secret, so no error here repeats it."""

import logging
import re
from collections.abc import Mapping
from typing import Any, cast

from apprise import Apprise, NotifyFormat

from airwatch.config import Destination
from airwatch.errors import AirwatchError

# Both log whole URLs, tokens included.
for _name in ("apprise", "urllib3"):
    logging.getLogger(_name).setLevel(logging.CRITICAL + 1)


class Channel:
    """One destination. Each email address is a recipient; any other service is a single one."""

    def __init__(self, destination: Destination, secrets: Mapping[str, str]) -> None:
        def secret(match: re.Match[str]) -> str:
            if match[1] not in secrets:
                raise AirwatchError(f"Set {match[1]} in the environment or the workspace's .env.")
            return secrets[match[1]]

        url = re.sub(r"\$\{(\w+)\}", secret, destination.url.get_secret_value())
        self._service = cast(Any, Apprise.instantiate(url))
        if self._service is None:
            raise AirwatchError("Its url is not one that Apprise knows. Check it for a typo.")
        if destination.slack_host:
            self._service.webhook_url = f"{destination.slack_host.rstrip('/')}/services"
            self._service.api_url = f"{destination.slack_host.rstrip('/')}/api/{{}}"
        is_email = self._service.secure_protocol == "mailtos"
        self._mailboxes = {box[1]: box for box in self._service.targets} if is_email else {}
        self.recipients = list(self._mailboxes) or [destination.name]

    def send(self, recipient: str, subject: str, body: str) -> bool:
        if self._mailboxes:
            self._service.targets = [self._mailboxes[recipient]]
        # As anything but text, a station's name could become markup or a Slack mention.
        return bool(Apprise(self._service).notify(body, subject, body_format=NotifyFormat.TEXT))
