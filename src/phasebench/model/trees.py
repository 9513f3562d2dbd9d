"""Walks nested tuples, lists and dicts, and any node that is registered with JAX."""

import sys
from collections.abc import Callable, Iterator
from numbers import Number
from typing import Any

Array = Any  # of any framework
Tree = Any  # arrays and plain values, nested


def is_array(leaf: Any) -> bool:
    kind = type(leaf)
    return hasattr(kind, "__array__") or hasattr(kind, "__dlpack__") or hasattr(kind, "to_numpy")


def is_numeric(leaf: Any) -> bool:
    return is_array(leaf) or isinstance(leaf, Number)


def _tree_util_for(node: Any) -> Any:
    """JAX's tree functions, if it is loaded and can take this node apart."""
    jax = sys.modules.get("jax")
    if jax is None or is_array(node) or jax.tree_util.all_leaves([node]):
        return None
    return jax.tree_util


def leaves(tree: Tree) -> list[Array]:
    if isinstance(tree, dict):
        tree = [tree[key] for key in sorted(tree)]
    if isinstance(tree, tuple | list):
        return [leaf for branch in tree for leaf in leaves(branch)]
    if tree is None:
        return []
    return util.tree_leaves(tree) if (util := _tree_util_for(tree)) else [tree]


def map_leaves(function: Callable[[Array], Array], tree: Tree) -> Tree:
    """Visits the leaves in the order of `leaves`."""
    if isinstance(tree, dict):
        mapped = {key: map_leaves(function, tree[key]) for key in sorted(tree)}
        return {key: mapped[key] for key in tree}
    if isinstance(tree, tuple | list):
        branches = [map_leaves(function, branch) for branch in tree]
        return type(tree)(*branches) if hasattr(tree, "_fields") else type(tree)(branches)
    if tree is None:
        return None
    return util.tree_map(function, tree) if (util := _tree_util_for(tree)) else function(tree)


def arrays(tree: Tree) -> list[Array]:
    return list(filter(is_array, leaves(tree)))


def map_arrays(function: Callable[[Array], Array], tree: Tree) -> Tree:
    return map_leaves(lambda leaf: function(leaf) if is_array(leaf) else leaf, tree)


def named_leaves(tree: Tree, name: str) -> Iterator[tuple[str, Array]]:
    """Each leaf, with the expression that reaches it from `name`."""
    if isinstance(tree, dict):
        for key in sorted(tree):
            yield from named_leaves(tree[key], f"{name}[{key!r}]")
    elif isinstance(tree, tuple | list):
        fields = getattr(tree, "_fields", None)
        for index, branch in enumerate(tree):
            yield from named_leaves(
                branch, name + (f".{fields[index]}" if fields else f"[{index}]")
            )
    elif tree is None:
        return
    elif util := _tree_util_for(tree):
        for path, leaf in util.tree_flatten_with_path(tree)[0]:
            yield name + util.keystr(path), leaf
    else:
        yield name, tree
