"""The examples in the docs run, their commands parse, and their links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from typer.main import get_command

import facesim
from facesim.cli import app

ROOT = Path(__file__).resolve().parents[1]
PAGES = {path: path.read_text(encoding="utf-8") for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}
_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def blocks(page, language):
    return [code for kind, code in _BLOCK.findall(PAGES[page]) if kind == language]


def prose(page):
    return _BLOCK.sub("", PAGES[page])


def pages_with(language):
    return pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, language)], ids=lambda p: p.name)


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    path = tmp_path_factory.mktemp("docs") / "clip.mp4"
    facesim.render(facesim.simulate("smile", fps=5), path, size=(320, 320))
    return path


@pytest.fixture
def folder(clip, tmp_path, monkeypatch):
    shutil.copy(clip, tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pages_with("python")
def test_the_examples_run(page, folder):
    names = {}
    for code in blocks(page, "python"):
        exec(compile(code, str(page), "exec"), names)


def test_the_retargeting_demo_plays_the_clip_on_another_head(folder, run_demo):
    run_demo("retarget.py", "clip.mp4")
    assert (folder / "clip_retargeted.glb").read_bytes()[:4] == b"glTF"
    assert facesim.recognize("clip_retargeted.mp4").label == "smile"


def calls(page):
    """The words after `facesim` in each shell line. Optional parts are taken, with the first of their choices."""
    for line in "".join(blocks(page, "sh")).splitlines():
        if call := re.search(r"(?:^|[ /])facesim ([^#]*)", line):
            plain = re.sub(r"[\[\]]|\|\w+| \.\.\.", "", call[1])
            yield shlex.split(plain.replace("--method M", "--method peak").replace("--face-id N", "--face-id 0"))


@pages_with("sh")
def test_the_commands_parse(page):
    commands = get_command(app).commands
    for name, *arguments in calls(page):
        commands[name].make_context(name, arguments)


def test_every_command_is_listed_and_every_option_is_described():
    for name, command in get_command(app).commands.items():
        assert f"`{name}" in PAGES[ROOT / "docs" / "commands.md"]
        options = [option for option in command.params if option.opts[0].startswith("-")]
        missing = [
            o.opts for o in options if not any(spelling in text for text in PAGES.values() for spelling in o.opts)
        ]
        assert not missing, name


def anchors(page):
    titles = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = (page.parent / name).resolve() if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"
