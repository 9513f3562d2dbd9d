import ast
from collections import Counter

import pytest
from support import ROOT

pytestmark = pytest.mark.fast


def test_no_two_classes_share_a_name():
    trees = (ast.parse(file.read_text()) for file in (ROOT / "src/phasebench").rglob("*.py"))
    nodes = (node for tree in trees for node in ast.walk(tree))
    names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []
