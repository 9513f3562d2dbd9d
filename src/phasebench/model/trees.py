"""Walks nested tuples, lists and dicts, and any node that is registered with JAX."""

import copy
import inspect
import sys
from collections import deque
from collections.abc import Callable, Iterator
from numbers import Number
from typing import Any

Array = Any  # of any framework
Tree = Any  # arrays and plain values, nested


def is_array(leaf: Any) -> bool:
    kind = type(leaf)
    return hasattr(kind, "__array__") or hasattr(kind, "__dlpack__") or hasattr(kind, "to_numpy")


def is_shape(leaf: Any) -> bool:
    """Whether it describes an array, and holds no values."""
    jax = sys.modules.get("jax")
    return jax is not None and isinstance(leaf, jax.ShapeDtypeStruct)


def is_tensor(leaf: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(leaf, torch.Tensor)


def is_numeric(leaf: Any) -> bool:
    # JAX gives an integer's gradient a record type without bytes.
    is_record = getattr(getattr(leaf, "dtype", None), "names", None)
    return (is_array(leaf) and not is_record) or isinstance(leaf, Number)


def _keys(table: dict[Any, Any]) -> list[Any]:
    try:
        return sorted(table)
    except TypeError:
        return sorted(table, key=repr)


def _attributes(holder: Any) -> list[Any]:
    if isinstance(holder, dict):
        return [holder[key] for key in _keys(holder)]
    if isinstance(holder, tuple | list | deque):
        return list(holder)
    # JAX's own objects, such as a traced program, hold constants and not results.
    is_code = inspect.isroutine(holder) or inspect.isclass(holder) or inspect.ismodule(holder)
    if is_code or type(holder).__module__.partition(".")[0] in ("jax", "jaxlib", "builtins"):
        return []
    slots = (name for kind in type(holder).__mro__ for name in vars(kind).get("__slots__", ()))
    return [*getattr(holder, "__dict__", {}).values(), *(getattr(holder, n, None) for n in slots)]


def held_arrays(holder: Any) -> list[Array]:
    """Return the arrays among an object's attributes, at any depth."""
    found, pending, seen = [], [holder], {id(holder): holder}
    while pending:
        for each in _attributes(pending.pop()):
            if id(each) not in seen:
                seen[id(each)] = each
                if is_array(each):
                    found.append(each)
                else:
                    pending.append(each)
    return found


def opened(tree: Tree) -> Tree:
    """Return the tree with a list of arrays in place of each object that hides some."""
    return map_leaves(lambda leaf: leaf if is_array(leaf) else held_arrays(leaf) or leaf, tree)


def _tree_util_for(node: Any) -> Any:
    """JAX's tree functions, if it is loaded and can take this node apart."""
    jax = sys.modules.get("jax")
    if jax is None or is_array(node) or jax.tree_util.all_leaves([node]):
        return None
    return jax.tree_util


def leaves(tree: Tree) -> list[Array]:
    if isinstance(tree, dict):
        tree = [tree[key] for key in _keys(tree)]
    if isinstance(tree, tuple | list):
        return [leaf for branch in tree for leaf in leaves(branch)]
    if tree is None:
        return []
    return util.tree_leaves(tree) if (util := _tree_util_for(tree)) else [tree]


def map_leaves(function: Callable[[Array], Array], tree: Tree) -> Tree:
    """Visits the leaves in the order of `leaves`."""
    if isinstance(tree, dict):
        mapped = {key: map_leaves(function, tree[key]) for key in _keys(tree)}
        # A copy keeps a subclass, with its own attributes.
        rebuilt = copy.copy(tree)
        for key in tree:
            rebuilt[key] = mapped[key]
        return rebuilt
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
        for key in _keys(tree):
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
