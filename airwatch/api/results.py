"""How results display in a notebook."""

from html import escape
from typing import Any


class Result:
    """A dataclass of results, which a notebook shows field by field."""

    def _repr_html_(self) -> str:
        def html(value: Any) -> str:
            if hasattr(value, "to_html"):
                return str(value.to_html(max_rows=20))
            if isinstance(value, dict):
                value = [f"{key}: {each}" for key, each in value.items()]
            lines = value if isinstance(value, list) else [value]
            return "<br>".join(escape(str(line)) for line in lines)

        fields = (f"<dt>{name}</dt><dd>{html(value)}</dd>" for name, value in vars(self).items())
        return f"<dl>{''.join(fields)}</dl>"
