import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from matplotlib import pyplot

from bayesdial.cli.app import main

# No deadline: an example may be the one that compiles a kernel.
settings.register_profile(
    "quick", max_examples=25, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")

REFERENCE = Path(os.environ.get("BAYESDIAL_REFERENCE", Path(__file__).parents[2] / "shared")).resolve()


@pytest.fixture(scope="session")
def shared():
    """The folder of reference results and other people's data."""
    if not (REFERENCE / "reference").is_dir():
        pytest.skip("needs the reference folder; set BAYESDIAL_REFERENCE")
    return REFERENCE


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Run the command line in this process. An exception that it does not handle fails the test."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Outcome(stop.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def dask_client():
    """Two worker processes on loopback."""
    from distributed import Client, LocalCluster

    settings = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, **settings) as cluster, Client(cluster, set_as_default=False) as client:
        yield client
