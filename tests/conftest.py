import os
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")

GUARD = Path(__file__).parent / "offline"
runpy.run_path(str(GUARD / "sitecustomize.py"))
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, (str(GUARD), os.environ.get("PYTHONPATH"))))


@pytest.fixture(scope="session")
def connection_log(tmp_path_factory):
    os.environ["FACESIM_TEST_CONNECTIONS"] = str(tmp_path_factory.mktemp("guard") / "connections")
    return Path(os.environ["FACESIM_TEST_CONNECTIONS"])


@pytest.fixture(autouse=True)
def connections(connection_log, request):
    """No test, and no Python process that it starts, may try a connection, unless it is marked `connects`."""
    connection_log.write_text("")
    with pytest.MonkeyPatch.context() as patch:
        if request.node.get_closest_marker("connects"):
            patch.delenv("FACESIM_TEST_CONNECTIONS")
        yield connection_log
    assert connection_log.read_text() == ""


@pytest.fixture(scope="session")
def data():
    """The folder of outside test data, which FACESIM_DATA names."""
    if not os.environ.get("FACESIM_DATA"):
        pytest.skip("FACESIM_DATA is not set")
    return Path(os.environ["FACESIM_DATA"])


@pytest.fixture(scope="session")
def blender():
    if not os.environ.get("FACESIM_BLENDER_PYTHON"):
        pytest.skip("FACESIM_BLENDER_PYTHON does not name a Python that has bpy")


@pytest.fixture(scope="session")
def validator():
    if not os.environ.get("FACESIM_GLTF_VALIDATOR"):
        pytest.skip("FACESIM_GLTF_VALIDATOR does not name the folder of npm's gltf-validator")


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


@pytest.fixture
def run_demo(monkeypatch):
    """Run a script of demos/ in this process."""

    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(Path(__file__).parents[1] / "demos" / name), run_name="__main__")

    return run
