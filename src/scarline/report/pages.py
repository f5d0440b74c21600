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
    auto_reload=False,
)


def fill(template: str, **values: Any) -> str:
    """Values are escaped, so users' text stays text."""
    return _templates.get_template(template).render(values)


def render(path: Path, template: str, **values: Any) -> None:
    path.write_text(fill(template, **values), encoding="utf-8")
