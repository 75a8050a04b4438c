"""Keeping keys out of what is said of a reply, since an error page may repeat its request."""

import re
from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import unquote

from airwatch.errors import AirwatchError
from airwatch.sources.batch import Batch
from airwatch.sources.delivery import Delivery

TELLING = 8  # characters: fewer make a common word, and a message may cut off the rest


def concealed(delivery: Delivery, sent: str) -> Delivery:
    """Return a delivery whose errors and unread rows show no part of `sent`, an address or a key.

    Readings are left alone, since an address may also hold a station's name.
    """
    parts = set(re.split(r"[\s/?&=:@#]", f"{sent} {unquote(sent)}")) - {delivery.name}
    starts = [re.escape(part[:TELLING]) for part in parts if len(part) >= TELLING]
    if not starts:
        return delivery
    secret = re.compile(rf"(?:{'|'.join(starts)})[^\s,;'\"]*", re.IGNORECASE)

    def hide(text: str) -> str:
        return secret.sub("***", text)

    def read() -> Iterator[Batch]:
        try:
            for batch in delivery.read():
                unread = batch.quarantine
                texts = {column: unread[column].map(hide) for column in ("row", "reason")}
                yield replace(batch, quarantine=unread.assign(**texts), gap=hide(batch.gap))
        except AirwatchError as error:
            raise type(error)(hide(str(error))) from None

    return replace(delivery, read=read)
