"""Several tables in one, each below its own header, as India's CPCB writes one for each station."""

import io
from collections.abc import Iterator
from dataclasses import replace

from airwatch.sources.files.table import Header, split
from airwatch.sources.files.text import Table, read_line


def split_blocks(table: Table, header: Header) -> Iterator[Table]:
    """Yield each block, below the table's title and then its own."""
    title = [line + "\n" for line in header.above]
    lines: list[str] = []
    offset = end = 0  # `end` counts the block's lines up to its last row
    table.text.seek(0)
    for number, line in enumerate(iter(lambda: read_line(table.text), ""), 1):
        if line.lstrip('" ')[:1].isdigit():
            end = len(lines) + 1
        elif number == header.line:
            end = number
        elif end and (split(line.rstrip("\n"), header.separator) or [])[:1] == header.names[:1]:
            yield replace(table, text=io.StringIO("".join(lines[:end])), offset=offset)
            lines = title + lines[end:]
            offset, end = number - len(lines) - 1, len(lines) + 1
        lines.append(line)
    yield replace(table, text=io.StringIO("".join(lines)), offset=offset)
