"""A cache key covers all the code and data that make its entry."""

import ast
import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from facesim import archive, dependencies
from facesim.files import ASSETS, MESHES, PACKAGE
from facesim.physics.reduction import model_key

TRACED_BUILD = """
import json, sys
opened = []
sys.addaudithook(lambda event, arguments: event == "open" and opened.append(str(arguments[0])))
from facesim.anatomy.bundled import bundled_head
bundled_head(age=31)  # not the default person, so it is built and no key is made
print(json.dumps(opened + [m.__file__ for name, m in sys.modules.items() if name.startswith("facesim.")]))
"""
EDITS = """
import sys
from pathlib import Path
from facesim import archive, dependencies

def key():
    dependencies.checksums.cache_clear()
    return archive.cache_key("facesim.physics.reduction")

print(key())
for name in sys.argv[1:]:
    before = key()
    with Path(name).open("a") as file:
        file.write("# edited")
    print(key() != before)
"""


def test_every_import_that_python_would_make_is_followed():
    for module, path in dependencies._sources().items():
        named = set()
        for node in ast.walk(ast.parse(Path(path).read_bytes())):
            if isinstance(node, ast.ImportFrom):
                assert not node.level, f"{module}: relative imports are not followed"
                named |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
            elif isinstance(node, ast.Import):
                named |= {alias.name for alias in node.names}
        assert named & set(dependencies._sources()) <= dependencies._imports(module), module


def test_a_module_that_chooses_its_imports_as_it_runs_depends_on_all():
    assert "facesim.recognition.baselines.peak" in dependencies.modules_of("facesim.recognition.method")
    assert "facesim.recognition.model" in dependencies.modules_of("facesim.demonstration")


def test_all_that_a_real_build_reads_is_in_its_key():
    done = subprocess.run([sys.executable, "-c", TRACED_BUILD], capture_output=True, text=True, check=True)
    read = {path for path in map(Path, json.loads(done.stdout)) if {PACKAGE, MESHES} & set(path.parents)}
    read = {path for path in read if "__pycache__" not in path.parts and ASSETS not in path.parents}
    covered = set(map(Path, dependencies.files_of("facesim.anatomy.bundled")))
    assert MESHES / "head.toml" in read
    assert read - {PACKAGE / "__init__.py"} | {ASSETS / "recipe.sha256"} <= covered


def test_an_edit_changes_the_key_only_if_the_builder_depends_on_it(tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "facesim", ignore=shutil.ignore_patterns("assets", "meshes", "__pycache__"))
    shutil.copytree(MESHES, tmp_path / "meshes")
    (tmp_path / "facesim/assets").mkdir()
    shutil.copy(ASSETS / "recipe.sha256", tmp_path / "facesim/assets")
    used = ["facesim/physics/kernels.py", "facesim/anatomy/raster.py", "facesim/facs.py", "meshes/muscles.toml"]
    unused = ["facesim/viewer/app.py", "facesim/recognition/model.py"]
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    command = [sys.executable, "-c", EDITS, *used, *unused]
    moved, *changed = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).split()
    assert moved == archive.cache_key("facesim.physics.reduction")
    assert changed == ["True"] * len(used) + ["False"] * len(unused)


def test_other_inputs_make_another_entry(tmp_path, monkeypatch, face):
    monkeypatch.setenv("FACESIM_CACHE", str(tmp_path))
    for given in (np.zeros((2, 3)), np.zeros((3, 2)), np.ones((3, 2))):
        assert np.array_equal(archive.cached("x", lambda given=given: {"a": given}, given)["a"], given)
    moved = replace(face, head=replace(face.head, vertices=face.head.vertices * 1.01))
    assert len({model_key(one) for one in (face, moved, face.stiffened(2), face.weakened({"left": 0.5}))}) == 4
