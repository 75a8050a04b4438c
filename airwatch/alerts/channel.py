"""Sending through Apprise. A destination's URL is a secret, so no error here repeats it."""

import logging
import re
import smtplib
import socket
import ssl
from collections.abc import Mapping
from typing import Any, cast
from urllib.parse import unquote, urlsplit

from apprise import Apprise, NotifyFormat
from apprise.attachment.memory import AttachMemory

from airwatch.config import Destination, reveal
from airwatch.errors import AirwatchError

# Both log whole URLs, tokens included.
for _name in ("apprise", "urllib3"):
    logging.getLogger(_name).setLevel(logging.CRITICAL + 1)


PROBE_SECONDS = 10

Page = tuple[str, bytes | None]  # escaped HTML, and its chart as a PNG


class Channel:
    """One destination. Each email address is a recipient; any other service is a single one."""

    def __init__(self, destination: Destination, secrets: Mapping[str, str]) -> None:
        url = reveal(destination.url, secrets)
        self._service = cast(Any, Apprise.instantiate(url))
        if self._service is None:
            raise AirwatchError("Its url is not one that Apprise knows. Check it for a typo.")
        if destination.slack_host:
            self._service.webhook_url = f"{destination.slack_host.rstrip('/')}/services"
            self._service.api_url = f"{destination.slack_host.rstrip('/')}/api/{{}}"
        if self._service.secure_protocol == "slack":  # or each alert is signed with Apprise's logo
            self._service.include_footer = self._service.include_image = False
            _show_in_previews(self._service)
        self.is_email = self._service.secure_protocol == "mailtos"
        self._mailboxes = self._take_mailboxes(url) if self.is_email else {}
        self.recipients = list(self._mailboxes) or [destination.name]

    def send(self, recipient: str, subject: str, body: str, page: Page | None = None) -> bool:
        """Send the text, or by email a page, from which Apprise makes the text part too."""
        if self._mailboxes:
            self._service.targets = [self._mailboxes[recipient]]
        notify = Apprise(self._service).notify
        if page is None:
            # As anything but text, a station's name could become markup or a Slack mention.
            return bool(notify(body, subject, body_format=NotifyFormat.TEXT))
        html, chart = page
        self._service.inline = True
        picture = AttachMemory(chart, name="chart.png", mimetype="image/png") if chart else None
        return bool(notify(html, subject, body_format=NotifyFormat.HTML, attach=picture))

    def probe(self) -> str:
        """Reach the server without sending anything, and say what that showed."""
        service = self._service
        try:
            if self._mailboxes:
                return self._log_in()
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

    def _take_mailboxes(self, url: str) -> dict[str, tuple[object, str]]:
        """Make everyone a recipient in their own right, so that a retry repeats nothing."""
        service, given = self._service, self._service.parse_url(url)
        # Apprise drops a mistyped address in silence.
        typed = unquote(str([given.get(key) for key in ("targets", "cc", "bcc")]))
        words = re.findall(r"[\w.+@-]+", typed)
        if "<" not in typed and any("." in word and "@" not in word for word in words):
            raise AirwatchError("One of its recipients is not an email address. Correct its url.")
        boxes = [*service.targets, *((False, address) for address in service.cc | service.bcc)]
        service.cc, service.bcc = set(), set()
        return {box[1]: box for box in boxes}

    def _log_in(self) -> str:
        service = self._service
        address = {"host": service.smtp_host, "port": service.port, "timeout": PROBE_SECONDS}
        verify = service.verify_certificate
        context = ssl.create_default_context() if verify else ssl._create_unverified_context()
        wrapped = service.secure_mode == "ssl"
        server = (
            smtplib.SMTP_SSL(**address, context=context) if wrapped else smtplib.SMTP(**address)
        )
        with server:
            if service.secure_mode == "starttls":
                server.starttls(context=context)
            if service.user and service.password:
                server.login(service.user, service.password)
        return "the mail server accepts a connection"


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
