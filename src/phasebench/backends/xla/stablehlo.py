"""The traced program, as JAX hands it to the compiler."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from typing import Any

from ...model.evidence import Line, Listing, Locate, Operation

FRAME = re.compile(r'"([^"]+)":(\d+):\d+')
TENSOR = re.compile(r"tensor<((?:\d+x)*)(complex<\w+>|\w+)")
NAMING = re.compile(r'(, )?(jax\.(result|arg)_info|debug_info) = "[^"]*"(, )?')
DONATION = re.compile(r"tf\.aliasing_output|jax\.buffer_donor")
DTYPES = {"i1": "bool", "bf16": "bfloat16", "complex<f32>": "complex64"}
DTYPES |= {"complex<f64>": "complex128"}
KINDS = {"f": "float", "i": "int", "ui": "uint"}
SMALL_CONSTANT = 16  # elements. A larger one is data, and is left out of the text


def _largest_result(operation: Any) -> tuple[int, str, str]:
    """Return its elements, its dtype and its shape."""
    found = (TENSOR.match(str(result.type)) for result in operation.results)
    arrays = [(list(map(int, m[1].split("x")[:-1])), m[2]) for m in found if m]
    lengths, kind = max(arrays, key=lambda each: (math.prod(each[0]), each[1]), default=([0], ""))
    dtype = DTYPES.get(kind) or re.sub(r"^(f|i|ui)(?=\d)", lambda m: KINDS[m[1]], kind)
    return math.prod(lengths), dtype, f"{kind}{lengths}"


def _inside(operation: Any) -> Iterator[Any]:
    for region in operation.regions:
        for block in region.blocks:
            yield from (each.operation for each in block.operations)


def _normalised(text: str) -> str:
    names: dict[str, str] = {}
    text = NAMING.sub(lambda m: ", " if m[1] and m[4] else "", text).replace(" {}", "")
    for name in re.findall(r"(?:module|func\.func \w+) (@[^\s(]+)", text):
        names.setdefault(name, f"@f{len(names)}")
    return re.sub(r"@[^\s(]+", lambda match: names.get(match[0], match[0]), text)


def _plain_name(function: str) -> str:
    name = re.sub(r"^_+|_\d+$", "", function)
    return "" if name in ("closed_call", "None") or not name.isidentifier() else name


def read(text: str, locate: Locate) -> Listing:
    """Calls are followed, so that a library function's operations get their caller's line."""
    mlir = import_module("jax.interpreters.mlir")

    @cache
    def own_line(location: str) -> Line | None:
        return locate((file, int(number)) for file, number in FRAME.findall(location))

    def walk(parent: Any, outer: Line | None, in_loop: bool, called: str) -> Iterator[Operation]:
        for each in _inside(parent):
            location = str(each.location)
            name, line = each.name.rpartition(".")[2], own_line(location) or outer
            # A function that holds lines of the user's own is no library's.
            library = called if line == outer else ""
            if name in ("call", "composite"):
                callee = each.attributes["callee" if name == "call" else "decomposition"].value
                yield from walk(functions[callee], line, in_loop, library or _plain_name(callee))
            elif name != "return":
                if name == "custom_call":
                    name = each.attributes["call_target_name"].value
                elements, dtype, shape = _largest_result(each)
                recomputed = "rematted_computation" in location
                yield Operation(name, line, dtype, elements, in_loop, shape, recomputed, library)
                # The regions of a sort or a reduction only say how to compare or combine.
                if name in ("while", "case", "if", "manual_computation"):
                    yield from walk(each, line, in_loop or name == "while", library)

    with mlir.make_ir_context():
        module = mlir.ir.Module.parse(text).operation
        functions = {each.attributes["sym_name"].value: each for each in _inside(module)}
        plain = module.get_asm(enable_debug_info=False, large_elements_limit=SMALL_CONSTANT)
        operations = Counter(walk(functions["main"], None, False, ""))
    return Listing(_normalised(plain), operations, len(DONATION.findall(plain)))
