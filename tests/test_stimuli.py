import csv
import hashlib

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

import facesim
from facesim import FacesimError
from facesim.cli import app
from facesim.errors import FacesimWarning
from facesim.stimulus.design import read_design

DESIGN = """name,what,size,static,oval,skin_tone,light,condition
calm,neutral,64x80,yes,,,"-40,10",=rest
glad,smile=0.6,64x80,yes,,,"-40,10",b
dark,smile,64x80,yes,yes,0.9,,c
"""


def manifest(folder):
    with (folder / "manifest.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def designed(tmp_path, text):
    (tmp_path / "design.csv").write_text(text, encoding="utf-8")
    return tmp_path / "design.csv"


def test_a_set_is_made_once_as_render_would_and_edited_files_are_kept(tmp_path):
    design, folder = designed(tmp_path, DESIGN[: DESIGN.index("dark")]), tmp_path / "set"
    done = CliRunner().invoke(app, ["stimuli", str(design), "-o", str(folder)])
    assert done.exit_code == 0 and "2 new" in done.stdout
    calm, glad = manifest(folder)
    assert (calm["condition"], glad["light"], glad["skin_tone"]) == ("'=rest", "'-40,10,0.5", "0.3")
    assert glad["sha256"] == hashlib.sha256((folder / "glad.png").read_bytes()).hexdigest()
    assert Image.open(folder / "contact_sheet.png").width > 128

    (again,) = (one for one in read_design(folder / "manifest.csv") if one.name == "glad")
    again.settings.output(tmp_path / "alone.png").write(again.settings.motion(again.settings.subject()))
    assert np.array_equal(Image.open(tmp_path / "alone.png"), Image.open(folder / "glad.png"))

    assert facesim.stimuli(design, folder).made == []
    (folder / "calm.png").write_bytes(b"mine")
    design.write_text(design.read_text().replace("0.6", "0.7"))
    result = facesim.stimuli(design, folder)
    assert result.made == ["glad"] and "line 2" in str(*result.errors)
    assert (folder / "calm.png").read_bytes() == b"mine" and [row["name"] for row in manifest(folder)] == ["glad"]


def test_a_set_is_matched_in_luminance(tmp_path):
    lines = DESIGN.splitlines(keepends=True)
    design = designed(tmp_path, "".join([lines[0], *lines[2:]]))
    files = facesim.stimuli(design, tmp_path / "set", jobs=1, match_luminance=True).files
    mean, deviation = map(float, manifest(tmp_path / "set")[0]["luminance"].split(","))
    for (path,) in files.values():
        picture = Image.open(path)
        grey = np.array(picture.convert("L"), float)
        face = grey[np.ptp(np.array(picture), axis=2) > 3]
        assert grey.mean() == pytest.approx(mean, abs=1) and face.std() == pytest.approx(deviation, rel=0.15)


def test_a_design_from_a_spreadsheet_gives_the_same_settings(tmp_path):
    (clean,) = read_design(designed(tmp_path, 'name,what,yaw,hair,onset,scale\na.mp4,fear,-7.5,no,"0.2,AU1=0.5",0.5\n'))
    text = (
        "My study\n\nName;Format;What;YAW;No hair;Onset;AU1 onset;Scale;Age\n;;\na;MP4;fear;-7,5;TRUE;0,2;0,5;0,5;NA\n"
    )
    (saved,) = read_design(designed(tmp_path, text))
    assert (saved.file, saved.settings.texts()) == ("a.mp4", clean.settings.texts() | {"onset": "0.2,au1=0.5"})
    with pytest.warns(FacesimWarning, match="not used.*strength"):
        read_design(designed(tmp_path, "name,what,strength\na,smile,0.5\n"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name,what\na,smile\nA,fear\n", "line 3: line 2 is called A.png too"),
        ("name,what\n../a,smile\n", "cannot name a file"),
        ("name,what\ncontact_sheet,smile\n", "the contact sheet"),
        ("name,what\na,smile\nb,smlie\n", "line 3: .*did you mean smile"),
        ("name,what\na,\n", "what is empty"),
        ("name,what,backgrund\na,smile,red\n", "did you mean background"),
        ("name,what,oval\na,smile,perhaps\n", "oval is 'perhaps': give yes or no"),
        ("name,what,photo\na,smile,me.jpg\n", "line 2: .*no such file"),
        ("name,what,background\na.mp4,smile,transparent\n", "not transparent"),
    ],
)
def test_a_faulty_design_is_refused_before_anything_is_made(tmp_path, text, cause):
    with pytest.raises(FacesimError, match=cause):
        facesim.stimuli(designed(tmp_path, text), tmp_path / "set")
    assert not (tmp_path / "set").exists()
