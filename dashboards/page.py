"""Fills a template into one HTML file that needs no network and is allowed none."""

import base64
import hashlib
import os
import re
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import Any

import orjson
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from evenhand.core.digest import digest
from evenhand.core.figures import counted
from evenhand.dashboards import wording
from evenhand.dashboards.pairs.section import anchor
from evenhand.specs.safe_text import visible
from evenhand.warehouse.folder import Warehouse, stem_of, write_text

_CHART = 'class="chart"'
_SCRIPTS = "<!-- scripts -->"
_POLICY = "<!-- policy -->"


def write_page(warehouse: Warehouse, path: Path, template: str, **values: Any) -> Path:
    page = templates().get_template(template).render(style=Markup(_asset("page.css")), **values)
    # The chart library is most of a page's size, so a page without charts goes without it.
    scripts = [chart_library(), _asset("charts.js")] if _CHART in page else []
    scripts.append(_asset("page.js"))
    page = page.replace(_POLICY, _policy(scripts), 1)
    warehouse.write_text(
        path, page.replace(_SCRIPTS, "".join(f"<script>{s}</script>" for s in scripts), 1)
    )
    return path


@cache
def templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("evenhand.dashboards"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: visible(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {
        "words": wording,
        "counted": counted,
        "anchor": anchor,
        "stem_of": stem_of,
        "digest": digest,
    }
    environment.filters["script_json"] = _script_json
    environment.filters["with_code"] = _with_code
    return environment


@cache
def chart_library() -> str:
    """Vega, Vega-Lite and Vega-Embed. Bundling them takes seconds, so it is done once a user."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
    name = f"vega-{version('vl-convert-python')}.js"
    with suppress(OSError, RuntimeError, UnicodeError):
        return (home.expanduser() / "evenhand" / name).read_text(encoding="utf-8")
    import vl_convert

    # A browser turns other line ends into \n before it compares a script with its hash.
    bundle = vl_convert.javascript_bundle().replace("\r\n", "\n")  # type: ignore[call-arg]
    with suppress(OSError, RuntimeError):
        write_text(home.expanduser() / "evenhand" / name, bundle)
    return bundle


def _asset(name: str) -> str:
    return (files("evenhand.dashboards") / "templates" / name).read_text(encoding="utf-8")


def _policy(scripts: list[str]) -> str:
    """Only these very scripts may run, and nothing may be fetched or sent."""
    hashes = (base64.b64encode(hashlib.sha256(s.encode()).digest()).decode() for s in scripts)
    allowed = " ".join(f"'sha256-{one}'" for one in hashes)
    return (
        '<meta http-equiv="Content-Security-Policy" content="'
        f"default-src 'none'; script-src {allowed}; style-src 'unsafe-inline'; img-src data:; "
        "base-uri 'none'; form-action 'none'\">"
    )


def _with_code(text: str) -> Markup:
    """Messages put names between backticks, as a terminal needs them."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(visible(text)))))


def _script_json(value: Any) -> Markup:
    """JSON that cannot end the script element that holds it."""
    return Markup(orjson.dumps(value).decode().replace("<", "\\u003c"))
