import os
import signal

import pytest
from support import ROOT, Checkout

from phasebench.engine.worker import Worker
from phasebench.model import machine

# The tests build many environments, and compiling every module is most of an install.
os.environ["PIP_COMPILE"] = "0"
# So each module that is used is compiled at its first import, and must be kept.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
for name in [name for name in os.environ if name.startswith("PHASEBENCH_")]:
    del os.environ[name]
# `make test` puts the programs there that this machine lacks.
os.environ["PATH"] += f"{os.pathsep}{ROOT}/.venv/tools/bin"
# The tests run beside each other. The fixture `default_mode` takes this away again.
os.environ["PHASEBENCH_KEEP_DISTURBED"] = "1"
# A shell's background job ignores Ctrl-C, and so would every command that a test interrupts.
signal.signal(signal.SIGINT, signal.default_int_handler)
CORES = machine.usable_cores()
LONG = ("test_own_project.py", "test_suite.py", "test_upstream.py")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share environments, or nabla's compiled graphs, must share a process."""
    # A long test at the end would leave the other process idle.
    items.sort(key=lambda item: item.path.name not in LONG)
    for item in items:
        if "checkout" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("checkout"))
        elif item.path.name == "test_nabla.py":
            item.add_marker(pytest.mark.xdist_group("nabla"))


@pytest.fixture(autouse=True)
def own_cores(request):
    """Processes that run tests keep to their own cores, as BLAS threads that share one crawl."""
    index = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    count = min(int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", 1)), len(CORES))
    threaded = request.node.get_closest_marker("all_cores")
    machine.confine(CORES if threaded else CORES[index % count :: count])


@pytest.fixture(autouse=True)
def fast_tier_starts_no_worker(request, monkeypatch):
    if request.node.get_closest_marker("fast"):
        # Scripted counters show no neighbour, so here the guard is on, as it is for users.
        monkeypatch.delenv("PHASEBENCH_KEEP_DISTURBED")
        monkeypatch.setattr(Worker, "__init__", lambda *_: pytest.fail("a worker was started"))


@pytest.fixture
def default_mode(monkeypatch):
    """The disturbance guard is on, as it is for users."""
    monkeypatch.delenv("PHASEBENCH_KEEP_DISTURBED", raising=False)


@pytest.fixture(scope="session", autouse=True)
def shared_environments(tmp_path_factory):
    Checkout.shared = tmp_path_factory.mktemp("shared") / ".asv/targets"
    Checkout.shared.mkdir(parents=True)


@pytest.fixture(scope="session")
def shared_checkout(tmp_path_factory):
    return Checkout.create(tmp_path_factory.mktemp("checkout") / "a project")


@pytest.fixture
def checkout(shared_checkout):
    """A copy of this project at its first commit. Only its environments outlive a test."""
    shared_checkout.reset()
    return shared_checkout
