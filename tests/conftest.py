import os

import pytest
from support import Checkout

# The tests build many environments, and compiling every module is most of an install.
os.environ["PIP_COMPILE"] = "0"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share environments, or nabla's compiled graphs, must share a process."""
    for item in items:
        if "checkout" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("checkout"))
        elif item.path.name == "test_nabla.py":
            item.add_marker(pytest.mark.xdist_group("nabla"))


@pytest.fixture(autouse=True)
def no_inherited_settings(monkeypatch):
    for name in [name for name in os.environ if name.startswith("PHASEBENCH_")]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def shared_checkout(tmp_path_factory):
    return Checkout.create(tmp_path_factory.mktemp("checkout") / "a project")


@pytest.fixture
def checkout(shared_checkout):
    """A copy of this project at its first commit. Only its environments outlive a test."""
    shared_checkout.reset()
    return shared_checkout
