import os

import pytest
from support import Checkout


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
