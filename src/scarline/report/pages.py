"""Render the self-contained HTML pages."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

_templates = Environment(
    loader=PackageLoader("scarline.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(path: Path, template: str, **values: Any) -> None:
    """Fill a template into `path`. Values are escaped, so users' text stays text."""
    path.write_text(_templates.get_template(template).render(values), encoding="utf-8")
