"""Handing Apprise's emails to a mail server.

Apprise reports only success or failure. Whether a retry would repeat a mail depends on how far the
exchange with the server got.
"""

import smtplib
import ssl
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

from apprise.plugins.email import NotifyEmail

from airwatch.alerts.outcome import Outcome

ANSWER_SECONDS = 120  # a server may scan a mail before it answers
QUIT_SECONDS = 1
ACCEPTED, FORWARDED, GO_AHEAD = 250, 251, 354


class Mail(NotifyEmail):  # type: ignore[no-untyped-call]
    """Email to a single address. `outcome` is that of the last attempt."""

    outcome = Outcome.REFUSED

    def send(self, body: str, title: str = "", *_: Any, **options: Any) -> bool:
        self.outcome = Outcome.REFUSED
        [mail] = self.prepare_emails(
            subject=title,
            body=body,
            notify_format=self.resolve_format(options.get("body_format")),
            attach=options.get("attach"),
            inline=True,
            from_addr=self.from_addr,
            to=self.targets,
            reply_to=self.reply_to,
            names=self.names,
            headers={"X-Application": self.app_id, **self.headers},
            smtp_host=self.smtp_host,
            pgp=self.pgp,
            pgp_mode=self.pgp_mode,
            tzinfo=self.tzinfo,
        )
        sender, [recipient] = str(self.from_addr[1]), mail.to_addrs
        try:
            with self.connect(*self.request_timeout) as server:
                self.outcome = _hand_over(server, sender, recipient, mail.body)
        except OSError:  # which smtplib's errors are too
            self.outcome = Outcome.UNREACHABLE
        return self.outcome.delivered

    @contextmanager
    def connect(self, greeting_seconds: float, answer_seconds: float) -> Iterator[smtplib.SMTP]:
        """Yield a connection on which we have logged in."""
        context = ssl.create_default_context()
        if not self.verify_certificate:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        address: dict[str, Any] = {"host": self.smtp_host, "port": self.port}
        server = (
            smtplib.SMTP_SSL(**address, timeout=greeting_seconds, context=context)
            if self.secure_mode == "ssl"
            else smtplib.SMTP(**address, timeout=greeting_seconds)
        )
        with closing(server):
            assert server.sock
            server.sock.settimeout(answer_seconds)
            if self.secure_mode == "starttls":
                server.starttls(context=context)
            server.ehlo_or_helo_if_needed()
            if self.user and self.password:
                server.login(self.user, self.password)
            yield server
            if server.sock:  # the answer to this changes nothing
                with suppress(OSError):
                    server.sock.settimeout(QUIT_SECONDS)
                    server.quit()


def _hand_over(server: smtplib.SMTP, sender: str, recipient: str, mail: str) -> Outcome:
    if server.mail(sender)[0] != ACCEPTED or server.rcpt(recipient)[0] not in (ACCEPTED, FORWARDED):
        return Outcome.UNREACHABLE
    if server.docmd("DATA")[0] != GO_AHEAD:
        return Outcome.UNREACHABLE
    server.send(smtplib.quotedata(mail).removesuffix("\r\n") + "\r\n.\r\n")
    try:
        return Outcome.SENT if server.getreply()[0] == ACCEPTED else Outcome.REFUSED
    except smtplib.SMTPServerDisconnected as error:
        # A server that is still busy with a mail will deliver it, and each retry too (RFC 1047).
        if isinstance(error.__context__, TimeoutError):
            return Outcome.UNCONFIRMED
        raise
