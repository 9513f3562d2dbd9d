"""Imports nabla on a stable MAX, a pair that upstream does not support.

nabla raises on import unless the `modular` distribution is a nightly, and nightlies are not on
PyPI. The look-up is answered for the length of the import, and only when there is no nightly.
"""

from contextlib import suppress
from importlib import import_module, metadata, util
from typing import Any

from ..errors import Unsupported


def has_nightly() -> bool:
    with suppress(metadata.PackageNotFoundError):
        return ".dev" in metadata.version("modular")
    return False


def import_nabla() -> Any:
    if not (util.find_spec("nabla") and util.find_spec("max")):
        raise Unsupported(
            "nabla is not installed: this commit does not pin it, or MAX has no build for this "
            "platform (it needs Linux with glibc 2.34, or Apple silicon)"
        )
    if has_nightly():
        return import_module("nabla")
    real_version = metadata.version

    def version(distribution_name: str) -> str:
        if distribution_name == "modular":
            return real_version("max") + ".dev0"
        return real_version(distribution_name)

    metadata.version = version
    try:
        return import_module("nabla")
    finally:
        metadata.version = real_version
