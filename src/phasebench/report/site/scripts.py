"""Local copies of the scripts that the pages would load from CDNs, taken from npm."""

import io
import os
import re
import subprocess
import tarfile
from contextlib import suppress
from hashlib import sha256
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from ...results.files import write_bytes

# By name and version: the tarball's SHA-256, and the files wanted from it.
Packages = dict[tuple[str, str], tuple[str, list[str]]]
CHART_PACKAGE: Packages = {
    ("plotly.js-basic-dist-min", "3.1.0"): (
        "b8580a26f03216a793830368dd2187920c9d250546add00dfc45955da2804b39",
        ["plotly-basic.min.js"],
    )
}
ASV_PACKAGES: Packages = {
    ("jquery", "3.3.1"): (
        "2c7c70a1e796c1568ff05d45a8cb2da2a0fc6e37426c65e4eef6ee55e217933e",
        ["dist/jquery.min.js"],
    ),
    ("flot", "0.8.3"): (
        "5e4cea78a9efa2d3dbba363ac76c688951e6c638ee916883c36e23516208b1ed",
        [f"jquery.flot{part}.js" for part in ("", ".time", ".selection", ".categories")],
    ),
    ("flot-orderbars", "1.0.0"): (
        "e5523ee7cca778f194b34fc31afb6dda40bf1557e6669fda4730c29f53e87101",
        ["js/jquery.flot.orderBars.js"],
    ),
    ("stupid-table-plugin", "1.1.3"): (
        "1186089584b7c2f7fec9ad4232e9aa1adbfea273eaa233b713beb8c2c916b4ac",
        ["stupidtable.min.js"],
    ),
    ("blueimp-md5", "2.19.0"): (
        "0fff5798c7733b21f3e4c0de69ccba12af266e0f01c3e3a41051c0e49a655512",
        ["js/md5.min.js"],
    ),
    ("bootstrap", "3.1.1"): (
        "23b27da4dd80b8fbe8972ac4be87037627e007ad5dd1edb27435844f0a4646a0",
        ["dist/js/bootstrap.min.js", "dist/css/bootstrap.min.css"],
    ),
}
LARGEST_TARBALL = 2**25


class Unavailable(Exception):
    pass


def local_name(address: str) -> str:
    """The same for a CDN's file and for npm's, which differ in version and minification."""
    return re.sub(r"(-[\d.]+\d)?(\.min)?(\.\w+)$", r"\3", address.rpartition("/")[2])


def _registry() -> str:
    chosen = os.environ.get("npm_config_registry") or os.environ.get("NPM_CONFIG_REGISTRY")  # noqa: SIM112
    with suppress(OSError, subprocess.SubprocessError):
        command = ["npm", "config", "get", "registry"]
        chosen = chosen or subprocess.check_output(command, text=True, timeout=30).strip()
    return (chosen or "https://registry.npmjs.org").rstrip("/")


def _tarballs(packages: Packages, cache: Path) -> dict[Path, list[str]]:
    registry, found = "", {}
    for (name, version), (digest, wanted) in packages.items():
        path = cache / f"{name}-{version}.tgz"
        if not (path.exists() and sha256(path.read_bytes()).hexdigest() == digest):
            registry = registry or _registry()
            try:
                with urlopen(f"{registry}/{name}/-/{path.name}", timeout=15) as response:
                    content = response.read(LARGEST_TARBALL)
            except (OSError, ValueError, HTTPException) as error:
                raise Unavailable(f"{name} could not be fetched from npm: {error}") from None
            if sha256(content).hexdigest() != digest:
                raise Unavailable(f"npm's {name} {version} does not match its pinned checksum")
            write_bytes(path, content)
        found[path] = wanted
    return found


def copy_scripts(packages: Packages, cache: Path, target: Path) -> None:
    """All of them, with their licences, or else none."""
    for path, wanted in _tarballs(packages, cache).items():
        target.mkdir(parents=True, exist_ok=True)
        with tarfile.open(fileobj=io.BytesIO(path.read_bytes())) as tar:
            names = {f"package/{name}": local_name(name) for name in wanted}
            licences = (n for n in tar.getnames() if n.startswith("package/LICENSE"))
            for member, name in (names | dict.fromkeys(licences, f"{path.stem}.txt")).items():
                stream = tar.extractfile(member)
                assert stream is not None
                (target / name).write_bytes(stream.read())
