"""What stands around a page's data: its markup, style and script, and the 3D viewer."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Iterable
from importlib.resources import files
from string import Template

from ccframe.report.page.data import element
from ccframe.report.page.packing import deflated

_VIEWER = "vendor/3Dmol-min.js"


def frame(title: str, body: str, styles: Iterable[str], scripts: Iterable[str]) -> tuple[str, str]:
    """The text before the data and after. Each script may use those before it as it loads."""
    script = "\n".join(['"use strict";', *(_read(f"script/{name}.js") for name in scripts)])
    values = {"title": title, "body": _read(body), "style": "".join(map(_read, styles)), "script": script}
    values["script_hashes"] = _hashes(script, _read(_VIEWER))
    before, after = (Template(half).substitute(values) for half in _read("frame.html").split("$data"))
    return before, after


def viewer() -> str:
    """Data for a page with coordinates."""
    licence = element("3dmol-licence", _read("vendor/3Dmol-LICENSE.txt"))
    return licence + element("3dmol", deflated(_read(_VIEWER).encode()))


def _read(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")


def _hashes(*scripts: str) -> str:
    """The page's security policy lets only these scripts run."""
    digests = (base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in scripts)
    return " ".join(f"'sha256-{digest}'" for digest in digests)
