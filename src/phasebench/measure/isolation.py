"""The environment of a worker, in which no inherited cache or thread setting survives."""

import os
import re
from pathlib import Path

THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)
DROPPED = re.compile(
    r"(JAX|XLA|TF|PJRT|MODULAR|MOJO|MAX|NABLA|OMP|GOMP|KMP|MKL|OPENBLAS|GOTO|XDG|MALLOC)_|PYTHON"
    r"|(NPROC|EAGER_MAX_GRAPH|VERIFY_EAGER_SHAPES|NVIDIA_TF32_OVERRIDE)$"
)
# These choose which code runs. They are honoured, and each set of values is its own series.
FLAG_VARIABLES = ("XLA_FLAGS", "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
THREAD_OR_CACHE_FLAG = re.compile(r"[^=]*(thread|cache|device_count)")


def compiler_flags() -> dict[str, str]:
    kept = {
        name: [
            word
            for word in os.environ.get(name, "").split()
            if not THREAD_OR_CACHE_FLAG.match(word)
        ]
        for name in FLAG_VARIABLES
    }
    return {name: " ".join(words) for name, words in kept.items() if words}


def worker_environment(threads: int, cache: Path) -> dict[str, str]:
    return {
        **{name: value for name, value in os.environ.items() if not DROPPED.match(name)},
        **compiler_flags(),
        **dict.fromkeys(THREAD_VARIABLES, str(threads)),
        # A user's benchmark file is imported there too, and checks this against the cores.
        "PHASEBENCH_THREADS": str(threads),
        # MAX prefers a ~/.modular that exists.
        "HOME": str(cache),
        "CUDA_CACHE_DISABLE": "1",
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    }
