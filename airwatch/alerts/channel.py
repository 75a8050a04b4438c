"""A destination as Apprise's services. Its URL is a secret, so no error here repeats it."""

import logging
import re
import smtplib
import socket
from collections.abc import Mapping
from copy import deepcopy
from typing import Any
from urllib.parse import unquote, urlsplit

from apprise import Apprise, AppriseAsset, OverflowMode
from apprise.plugins import url_to_dict

from airwatch.alerts import mail
from airwatch.alerts.recipient import Recipient
from airwatch.config import Destination, reveal
from airwatch.errors import AirwatchError

# Both log whole URLs, tokens included.
for _name in ("apprise", "urllib3"):
    logging.getLogger(_name).setLevel(logging.CRITICAL + 1)

PROBE_SECONDS = 30
CONNECT_SECONDS = 10
ANSWER_SECONDS = 60  # after Apprise's 4, a slow server would get the message again on every run
SLACK_BYTES = 4000  # Apprise allows 35,000, but Slack cuts an attachment off at 8,000

Settings = dict[str, Any]  # a URL as Apprise has parsed it


class Channel:
    """One destination, and the recipients that its URL names."""

    def __init__(self, destination: Destination, secrets: Mapping[str, str]) -> None:
        self._destination = destination
        given = _parse(reveal(destination.url, secrets))
        self._service: Any = self._instantiate(given) if given else None
        if self._service is None:
            raise AirwatchError("Its url is not one that Apprise knows. Check it for a typo.")
        self.is_email = self._service.secure_protocol == "mailtos"
        self._services = self._by_address(given) if self.is_email else self._by_target(given)
        self.recipients = [
            Recipient(destination.name, target, service, pace=self._service)
            for target, service in self._services.items()
        ]

    def probe(self) -> str:
        """Reach the server without sending anything, and say what that showed."""
        service = next(iter(self._services.values()))
        try:
            if self.is_email:
                with service.connect(PROBE_SECONDS, PROBE_SECONDS):
                    return "the mail server accepts a connection"
            if service.secure_protocol != "slack":
                return f"a valid {service.service_name} URL; not contacted"
            address = urlsplit(service.webhook_url)
            port = address.port or (443 if address.scheme == "https" else 80)
            socket.create_connection((address.hostname, port), PROBE_SECONDS).close()
        except smtplib.SMTPAuthenticationError:
            raise AirwatchError("The mail server refused the user name or password.") from None
        except OSError as error:
            cause = error.strerror or type(error).__name__
            raise AirwatchError(f"Its server could not be reached: {cause}.") from None
        return "Slack's server answers"

    def _instantiate(self, given: Settings) -> Any:
        # Apprise would give up on a service after a minute, and leave it sending.
        service: Any = Apprise.instantiate(deepcopy(given), AppriseAsset(service_timeout=0))
        if service is None:
            return None
        if "cto" not in given:
            service.socket_connect_timeout = max(service.socket_connect_timeout, CONNECT_SECONDS)
        if "rto" not in given:
            service.socket_read_timeout = ANSWER_SECONDS
        if "overflow" not in given:
            service.overflow_mode = OverflowMode.SPLIT
        if host := self._destination.slack_host:
            service.webhook_url = f"{host.rstrip('/')}/services"
            service.api_url = f"{host.rstrip('/')}/api/{{}}"
        if service.secure_protocol == "slack":
            service.include_footer = service.include_image = False  # Apprise's name and logo
            service.max_slack_body_len, service.maxlen_in_bytes = SLACK_BYTES, True
            _show_in_previews(service)
        return service

    def _by_target(self, given: Settings) -> dict[str, Any]:
        """Give each target a service of its own, so that a retry repeats nothing."""
        # Only those that Apprise kept: alone, a mistyped one could mean "every device".
        targets = _targets(self._service)
        alone = {each: self._instantiate(given | {"targets": [each]}) for each in targets}
        if alone and all(_reaches_only(service, target) for target, service in alone.items()):
            return alone
        return {"": self._service}

    def _by_address(self, given: Settings) -> dict[str, Any]:
        """Make everyone a recipient in their own right, those in copy too."""
        # Apprise drops a mistyped address in silence.
        typed = unquote(str([given.get(key) for key in ("targets", "cc", "bcc")]))
        words = re.findall(r"[\w.+@-]+", typed)
        mistyped = "<" not in typed and any("." in word and "@" not in word for word in words)
        whole = self._service
        if mistyped or not whole.targets:
            raise AirwatchError("One of its recipients is not an email address. Correct its url.")
        # To Apprise, cto bounds every answer of a mail server.
        seconds = given.get("cto") or given.get("rto") or mail.ANSWER_SECONDS
        settings = {"cto": seconds, "rto": seconds, **given, "overflow": OverflowMode.UPSTREAM}
        services = {}
        for box in [*whole.targets, *((False, each) for each in sorted(whole.cc | whole.bcc))]:
            service = mail.Mail(**settings, asset=whole.asset)  # type: ignore[no-untyped-call]
            service.targets = [box]
            services[box[1]] = service
        return services


def _parse(url: str) -> Settings:
    return url_to_dict(url) or {}  # type: ignore[no-untyped-call]


def _targets(service: Any) -> list[str]:
    targets = _parse(service.url()).get("targets")
    return [str(each) for each in targets] if isinstance(targets, list) else []


def _reaches_only(service: Any, target: str) -> bool:
    """A service's length is its number of recipients, times its attempts at each."""
    return bool(service) and _targets(service) == [target] and len(service) == service.retry + 1


def _show_in_previews(slack: Any) -> None:
    """Make the subject a Slack message's own text, which is what a phone's notification shows.

    Apprise puts everything in an attachment, and has no setting for this.
    """
    post = getattr(slack, "_send", None)
    if post is None:  # a later Apprise may do without it, and the message must still go
        return

    def post_with_text(url: str, payload: dict[str, Any], *others: Any, **options: Any) -> Any:
        [attachment] = payload.get("attachments") or [{}]
        if title := attachment.pop("title", None):  # Apprise has escaped it
            payload |= {"text": title, "mrkdwn": False}
        return post(url, payload, *others, **options)

    slack._send = post_with_text
