"""The cache of compiled kernels, where the home cannot be written and after a kill."""

import os
import subprocess
import sys

KERNEL = """
from facesim.physics.runtime import start, ti

start("cpu")

@ti.kernel
def answer() -> ti.i32:
    return 42

print(answer())
"""


def run_a_kernel(folder, cache):
    (folder / "kernel.py").write_text(KERNEL)
    environment = os.environ | {"FACESIM_CACHE": str(cache)}
    done = subprocess.run([sys.executable, folder / "kernel.py"], env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "42\n"), done.stderr


def test_a_cache_that_cannot_be_made_only_costs_time(tmp_path):
    (tmp_path / "file").touch()
    run_a_kernel(tmp_path, tmp_path / "file" / "cache")


def test_a_lock_that_a_kill_left_does_not_bar_the_cache(tmp_path):
    lock = tmp_path / "kernels" / "ticache.lock"
    lock.parent.mkdir()
    lock.touch()
    os.utime(lock, (0, 0))
    run_a_kernel(tmp_path, tmp_path)
    assert list(lock.parent.glob("*.tic"))
