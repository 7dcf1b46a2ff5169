import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of outside test data, which FACESIM_DATA names."""
    if not os.environ.get("FACESIM_DATA"):
        pytest.skip("FACESIM_DATA is not set")
    return Path(os.environ["FACESIM_DATA"])


@pytest.fixture(scope="session")
def cli():
    """Run the command line in a process of its own."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "facesim", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, **options)

    return run


@pytest.fixture(scope="session")
def face():
    import facesim

    return facesim.load_face()
