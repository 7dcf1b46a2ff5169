"""Imports run one way, and the heavy runtimes stay where they belong."""

import ast
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path
from pkgutil import resolve_name

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import facesim
from facesim.physics.reduction import bundled_model

PACKAGE = Path(facesim.__file__).parent
# From the bottom up. A module may import from its own layer and from those before it.
LAYERS = [
    "errors files journal dependencies archive progress rotations facs track plotting expressions evidence workers",
    "formats",
    "vision",
    "anatomy",
    "physics",
    "tracking",
    "recognition",
    "export",
    "rendering",
    "rigging",
    "clinic",
    "study",
    "batch reporting stimulus viewer person_analysis beyond",
    "demonstration",
    "cli __main__ __init__",
]
LEVEL = {name: level for level, names in enumerate(LAYERS) for name in names.split()}
CONFINED = {"taichi": {"physics"}, "pyvista": {"rendering", "viewer"}, "vtkmodules": {"rendering", "viewer"}}


def imports():
    for path in PACKAGE.rglob("*.py"):
        home = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from ((path, home, (prefix + alias.name).split(".")) for alias in node.names)


def test_imports_run_downward():
    upward = [
        f"{path.relative_to(PACKAGE)} imports {'.'.join(names)}"
        for path, home, names in imports()
        if names[0] == "facesim" and names[1:] and LEVEL.get(names[1], 0) > LEVEL[home]
    ]
    assert not upward


def test_runtimes_are_confined():
    assert not [(path.name, names[0]) for path, home, names in imports() if home not in CONFINED.get(names[0], {home})]


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("import facesim, facesim.cli", "numpy"),
        (
            "import facesim; facesim.fit, facesim.recognize; facesim.physics.reduction.bundled_model()",
            "taichi vtkmodules pandas",
        ),
    ],
)
def test_nothing_heavy_is_loaded_early(code, absent):
    bundled_model()  # so that it is cached
    result = subprocess.run(
        [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    assert not set(absent.split()) & set(result.stdout.split())


def test_every_library_that_is_imported_is_declared():
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = project["optional-dependencies"]
    declared = {Requirement(line).name for line in project["dependencies"] + extras["cluster"] + extras["web"]}
    providers = {module: set(map(canonicalize_name, names)) for module, names in packages_distributions().items()}
    imported = {names[0] for *_, names in imports()} - sys.stdlib_module_names
    imported -= {"facesim", "IPython"}  # that is used only where it is running already
    assert not [module for module in imported if not providers[module] & declared]


@pytest.mark.parametrize(
    ("offered", "known"),
    [
        ("fit:Format", "batch.job:FORMATS"),
        ("fit:Measure", "tracking.fitting:MEASURES"),
        ("recognition:GestureMethod", "recognition.gesturing:METHODS"),
        ("person_analysis:PostureMethod", "person_analysis.posture:RULES"),
        ("person_analysis:GaitMethod", "person_analysis.gait:METHODS"),
    ],
)
def test_the_command_line_offers_what_the_library_knows(offered, known):
    assert list(resolve_name(f"facesim.cli.{offered}")) == list(resolve_name(f"facesim.{known}"))
