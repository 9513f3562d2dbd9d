"""Rewrites the files that an explanation names, to start from the root of the project."""

import re
from collections.abc import Mapping
from typing import TypeVar

from ..model.redaction import map_texts

Content = TypeVar("Content")
NAMED_FILE = re.compile(r"\w[\w./-]{0,200}\.py(?=( \(base\))?:\d)")


def from_the_root(content: Content, paths: Mapping[str, str]) -> Content:
    """`paths` are by the names that workers use, which start from an imported folder."""
    return map_texts(lambda text: NAMED_FILE.sub(lambda m: paths.get(m[0], m[0]), text), content)
