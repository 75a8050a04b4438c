"""Redacting keys from error messages, since an error page may repeat its request."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from urllib.parse import unquote

from airwatch.errors import AirwatchError
from airwatch.sources.batch import Batch
from airwatch.sources.delivery import Delivery

TELLING = 8  # characters: fewer make a common word, and a message may cut off the rest
# A password, a value whose name says that it is secret, or a long run of letters and digits.
KEYLIKE = re.compile(
    r"//[^/]*@|[?&][^=&]*(key|token|secret|pass|auth|sig)[^=&]*=[^&]*|[\w-]*[^\W_]{16}[\w-]*"
    r"|[\w-]*([a-z]\d+[a-z]|\d[a-z]+\d)[\w-]*",
    re.IGNORECASE,
)


def concealed(delivery: Delivery, sent: str, shown: str = "") -> Delivery:
    """Return a delivery whose errors show no part of `sent`, an address or a key.

    Unread rows keep the parts that are in `shown`, the address as it stands in the settings,
    unless they look like a key. Those may be a station's name or a date, and readings keep all.
    """
    parts = _parts(sent) - {delivery.name}
    harmless = _parts(KEYLIKE.sub(" ", shown))
    in_errors, in_rows = _hiding(parts), _hiding(parts - harmless)

    def read() -> Iterator[Batch]:
        try:
            for batch in delivery.read():
                unread = batch.quarantine
                texts = {column: unread[column].map(in_rows) for column in ("row", "reason")}
                yield replace(batch, quarantine=unread.assign(**texts), gap=in_errors(batch.gap))
        except AirwatchError as error:
            raise type(error)(in_errors(str(error))) from None

    return replace(delivery, read=read)


def _parts(address: str) -> set[str]:
    return set(re.split(r"[\s/?&=:@#]", f"{address} {unquote(address)}"))


def _hiding(parts: set[str]) -> Callable[[str], str]:
    starts = [re.escape(part[:TELLING]) for part in parts if len(part) >= TELLING]
    secret = re.compile(rf"(?:{'|'.join(starts)})[^\s,;'\"]*", re.IGNORECASE)
    return partial(secret.sub, "***") if starts else str
