"""Sending to one recipient, in parts where its service limits a message's length."""

import time
from functools import cached_property
from hashlib import pbkdf2_hmac
from typing import Any

from apprise import Apprise, NotifyFormat
from apprise.attachment.memory import AttachMemory

from airwatch.alerts.mail import Mail
from airwatch.alerts.outcome import Outcome

Page = tuple[str, bytes | None]  # escaped HTML, and its chart as a PNG


class Recipient:
    """An address, channel or number of a destination, with an Apprise service for it alone."""

    def __init__(self, destination: str, target: str, service: Any, pace: Any) -> None:
        self._destination, self._target = destination, target
        self._service = service
        self._pace = pace  # a service's rate limit is shared by all of its recipients

    @cached_property
    def key(self) -> str:
        """The name under which it is stored. A target can be a secret, as a device's token is."""
        return pbkdf2_hmac(
            "sha256", self._target.encode(), self._destination.encode(), 10_000, 8
        ).hex()

    def is_in(self, reached: list[str]) -> bool:
        # Release 0.1.0 stored an email's address, or else the destination's name.
        plain = self._target if isinstance(self._service, Mail) else self._destination
        return self.key in reached or plain in reached

    def send(self, subject: str, body: str, page: Page | None = None) -> bool:
        """Send every part, and return whether all arrived."""
        part = 0
        while (outcome := self.send_part(part, subject, body, page)) is Outcome.PART_SENT:
            part += 1
        return outcome.delivered

    def send_part(self, part: int, subject: str, body: str, page: Page | None = None) -> Outcome:
        """Send a part of the text, counted from 0. An email is one part, and may be a page."""
        self._pace.throttle()
        if isinstance(self._service, Mail):
            return self._send_mail(self._service, subject, body, page)
        service, send, parts, waited = self._service, self._service.send, 1, 0.0

        # Apprise knows where to split, after escaping, but would send all parts on every retry.
        def send_if_due(*, index: int = 0, total: int = 1, **piece: Any) -> bool:
            nonlocal parts, waited
            parts = total
            if index != part:
                return True
            start = time.monotonic()
            sent = send(index=index, total=total, **piece)
            waited = time.monotonic() - start
            return bool(sent)

        service.send = send_if_due
        try:
            sent = _send_text(service, subject, self._uncut(subject, body))
        finally:
            del service.send
        if sent:
            return Outcome.PART_SENT if part + 1 < parts else Outcome.SENT
        # Apprise does not say why it failed, but a timeout shows in the time taken.
        return Outcome.UNREACHABLE if waited >= min(service.request_timeout) else Outcome.REFUSED

    def _uncut(self, subject: str, body: str) -> str:
        """Return a body that keeps what Apprise cuts off even when it splits."""
        service = self._service
        room = service.title_maxlen - service.overflow_max_display_count_width
        if service.title_maxlen > 0 and len(subject.encode()) > room:
            body = f"{subject}\n{body}"
        return " ".join(body.split()) if service.body_max_line_count else body

    @staticmethod
    def _send_mail(mail: Mail, subject: str, body: str, page: Page | None) -> Outcome:
        mail.outcome = Outcome.REFUSED
        if page is None:
            _send_text(mail, subject, body)
        else:  # Apprise makes the text part from the page
            html, chart = page
            picture = AttachMemory(chart, name="chart.png", mimetype="image/png") if chart else None
            Apprise(mail).notify(html, subject, body_format=NotifyFormat.HTML, attach=picture)
        return mail.outcome


def _send_text(service: Any, subject: str, body: str) -> bool:
    # As anything but text, a station's name could become markup or a Slack mention.
    return bool(Apprise(service).notify(body, subject, body_format=NotifyFormat.TEXT))
