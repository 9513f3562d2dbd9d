"""A process that imports a framework once, and then forks a worker for each cell that asks.

It never starts the framework or loads a user's code, so no cell can tell which came before it.
"""

import ctypes
import inspect
import mmap
import os
import pickle
import signal
import site
import socket
import sys
import time
from collections.abc import Iterator
from importlib import import_module
from importlib.machinery import PathFinder
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NoReturn

from ..backends.catalogue import BACKENDS, FRAMEWORKS
from .loading import TARGET_PATH, wrote_bytecode
from .serve import serve

POPULATE_READ, POPULATE_WRITE = 22, 23  # for madvise, since Linux 5.14
LONGEST_MESSAGE = 2**14
# Every worker imports these.
PRELOADED = ("importlib.metadata", "threadpoolctl", f"{__package__}.inspection")
FOR_PLAIN_BENCHMARKS: tuple[str, ...] = (f"{__package__}.existing.asv",)
Pages = list[tuple[int, int, int]]  # where they start, their bytes, and how to fault them in

_madvise = ctypes.CDLL(None).madvise
_madvise.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]


def _resident_pages() -> Iterator[tuple[int, int, int]]:
    import numpy as np

    with Path("/proc/self/pagemap").open("rb", buffering=0) as table:
        for line in Path("/proc/self/maps").read_text().splitlines():
            span, permissions, *_ = line.split()
            if not permissions.startswith("r") or "[v" in line:
                continue
            first, end = (int(address, 16) // mmap.PAGESIZE for address in span.split("-"))
            entries = os.pread(table.fileno(), 8 * (end - first), 8 * first)
            present = (np.frombuffer(entries, np.uint64) >> np.uint64(63)).astype(np.int8)
            edges = np.flatnonzero(np.diff(present, prepend=0, append=0)).tolist()
            advice = POPULATE_WRITE if "w" in permissions else POPULATE_READ
            for start, stop in zip(edges[::2], edges[1::2], strict=True):
                yield (first + start) * mmap.PAGESIZE, (stop - start) * mmap.PAGESIZE, advice


def _add_to_path(folders: list[str]) -> None:
    """End the process unless it is then as a new interpreter with these folders would be."""
    first = sys.path.index(TARGET_PATH[-1]) + 1 if folders else 0
    sys.path[first:first] = folders
    variables = dict(os.environ)
    for name in {name.partition(".")[0] for name in sys.modules} - sys.stdlib_module_names:
        spec = PathFinder.find_spec(name, folders)
        if spec and spec.origin and not PathFinder.find_spec(name, TARGET_PATH):
            sys.exit(f"The commit has a {name} of its own.")
    for folder in folders:
        site.addsitedir(folder)
    if variables != os.environ:
        sys.exit("A .pth file of the commit sets a variable.")
    TARGET_PATH.extend(folders)


def _become_worker(
    channel: int, output: int, cache: str, folders: list[str], pages: Pages
) -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        os.dup2(output, stream.fileno())
    os.close(output)
    os.chdir(cache)
    os.environ["HOME"] = cache
    _add_to_path(folders)
    # A fork shares or lacks these pages, which would slow its first calls and hide its size.
    for start, size, advice in pages:
        _madvise(start, size, advice)
    # A BLAS ends its threads before a fork, and would start them again inside the first call.
    for pool in import_module("threadpoolctl").ThreadpoolController().lib_controllers:
        pool.set_num_threads(pool.num_threads)
    if "numpy.random" in sys.modules:
        sys.modules["numpy.random"].seed()
    serve(channel)


def _fork_and_wait(message: bytes, descriptors: list[int], pages: Pages) -> NoReturn:
    """Only a process's parent learns how it ended, and the worker may outlive the first parent."""
    group, cache, folders = pickle.loads(message)
    channel, output, status = descriptors
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    worker = os.fork()
    if not worker:
        os.close(status)
        os.setpgid(0, group)
        _become_worker(channel, output, cache, folders, pages)
    try:
        os.close(channel)
        os.close(output)
        os.setpgid(worker, group)
        report = Connection(status)
        report.send(worker)
        report.send(os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1]))
    finally:
        os._exit(0)


def main(backend_name: str) -> None:
    """Without a backend it serves asv's plain benchmarks, which choose their own framework."""
    started, preloaded = time.time(), FOR_PLAIN_BENCHMARKS
    if backend := BACKENDS.get(backend_name):
        framework = FRAMEWORKS[backend.framework]
        framework.runtime.before_imports(backend)
        preloaded = framework.preloaded
    for module in (*preloaded, *PRELOADED):
        import_module(module)
    # asv reads each benchmark's source, and the first time compiles the tokenizer's patterns.
    inspect.getsource(main)
    if wrote_bytecode(started):
        os.execv(sys.executable, sys.orig_argv)
    pages = list(_resident_pages())
    if _madvise(*pages[0]):
        sys.exit("This kernel cannot fault pages in.")
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    engine = socket.socket(fileno=int(sys.argv[1]))
    while True:
        message, descriptors, _, _ = socket.recv_fds(engine, LONGEST_MESSAGE, 3)
        if not message:
            os._exit(0)
        if not os.fork():
            engine.close()
            _fork_and_wait(message, descriptors, pages)
        for descriptor in descriptors:
            os.close(descriptor)
