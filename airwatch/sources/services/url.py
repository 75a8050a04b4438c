"""Any address that serves a file in a known layout."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from urllib.parse import unquote, urlsplit

from airwatch.config import UrlSource, reveal
from airwatch.sources.batch import Batch
from airwatch.sources.delivery import Delivery, Request
from airwatch.sources.files import ReadOptions
from airwatch.sources.services.conceal import concealed
from airwatch.sources.services.http import Client
from airwatch.sources.services.rows import read_download


def deliveries(
    source: UrlSource, options: ReadOptions, secrets: Mapping[str, str], request: Request
) -> Iterator[Delivery]:
    # Some layouts read the file's name. It is taken before any secret is filled in.
    name = unquote(urlsplit(source.url.get_secret_value()).path.rpartition("/")[2])
    name = name if "." in name else source.name
    address = reveal(source.url, secrets)

    def read() -> Iterator[Batch]:
        with closing(Client(per_minute=60)) as client:
            changed = client.changed(address, request.marks.get("file"), bytes)
        if changed:
            for batch in read_download(name, changed[0], options):
                yield replace(batch, mark=changed[1])

    yield concealed(Delivery(name, read, "file", ""), address, source.url.get_secret_value())
