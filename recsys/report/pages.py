"""Self-contained HTML pages. The templates escape all that they are given."""

import json
from contextlib import suppress
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemBytecodeCache, PackageLoader, StrictUndefined
from jinja2.bccache import Bucket

from recsys import __version__
from recsys.base.cache import cache_folder
from recsys.io.formats.write import check_output, whole_file
from recsys.io.versions import to_json
from recsys.report import charts, wording
from recsys.report.analyses.tables import cell
from recsys.report.wording import Summary

PAGE_EXTENSIONS = (".html", ".htm")


def as_stored(content: Summary) -> Summary:
    """As a JSON file would give it back, so that a result and its folder draw the same page."""
    stored: Summary = json.loads(to_json(content))
    return stored


def save_page(page: str, path: str | Path) -> None:
    check_output(path, extensions=PAGE_EXTENSIONS)
    with whole_file(path) as file:
        file.write_text(page, encoding="utf-8")


def render(template: str, figures: dict[str, charts.Figure], **context: Any) -> str:
    """Fill a template that extends page.html; `figures` are drawn by `parts.chart(name)`."""
    plotly = (files("plotly") / "package_data" / "plotly.min.js").read_text(encoding="utf-8")
    return _templates().get_template(template).render(figures=figures, plotly=plotly, **context)


def fragment(template: str, **context: Any) -> str:
    """A piece of HTML with no script, for a notebook."""
    return _templates().get_template(template).render(**context)


class _CompiledTemplates(FileSystemBytecodeCache):
    """Compiling the templates takes far longer than filling them. A failure costs only that."""

    def __init__(self) -> None:
        super().__init__(str(cache_folder() / "templates"), f"{__version__}-%s")

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(Exception):
            super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            Path(self.directory).mkdir(parents=True, exist_ok=True)
            super().dump_bytecode(bucket)


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("recsys.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        bytecode_cache=_CompiledTemplates(),
    )
    templates.globals.update(version=__version__)
    templates.filters.update(
        headline_metrics=wording.headline_metrics,
        heading=wording.heading,
        percent=wording.percent,
        interval=wording.interval,
        margin=wording.margin,
        amount=wording.amount,
        plain=wording.plain,
        meaning=wording.meaning,
        both_names=wording.both_names,
        capital=wording.capital,
        cell=cell,
        thousands="{:,}".format,
        share="{:.0%}".format,
    )
    return templates
