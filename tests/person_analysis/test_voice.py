import json
import wave

import numpy as np
import pytest

import facesim
from facesim.person_analysis.voice import with_voice
from facesim.person_analysis.voice.prosody import RATE, prosody
from facesim.recognition.model import Recognition
from facesim.rendering.video import open_video


def speech(syllables=4.0, pitch=(120, 120), wobble=1.0, dullness=2.0, seconds=2.0, rate=RATE):
    """Harmonics that fall off as a power, in bursts, on a pitch that glides and wobbles [semitones]."""
    time = np.arange(int(seconds * rate)) / rate
    hertz = np.geomspace(*pitch, len(time)) * 2 ** (wobble / 12 * np.sin(2 * np.pi * 1.5 * time))
    phase = 2 * np.pi * np.cumsum(hertz) / rate
    sound = sum(np.sin(k * phase) / k**dullness for k in range(1, 14)) * np.sin(np.pi * syllables * time) ** 2
    return np.pad(0.2 * sound, rate // 3).astype(np.float32)


def saved(path, sound, rate=RATE, channels=1):
    with wave.open(str(path), "wb") as file:
        file.setparams((channels, 2, rate, 0, "NONE", ""))
        file.writeframes((sound.repeat(channels) * 32767).astype("<i2").tobytes())
    return path


@pytest.mark.parametrize(("syllables", "start"), [(3, 100), (5, 220)])
def test_measures_match_how_the_sound_was_made(syllables, start):
    measures = prosody([speech(syllables, (start, start * 2**0.5), wobble=0)])
    assert measures.rate == pytest.approx(syllables, rel=0.1)
    assert measures.pitch == pytest.approx(12 * np.log2(start / 100) + 3, abs=0.3)
    assert measures.pitch_trend == pytest.approx(6, abs=0.7)
    assert measures.pitch_range == pytest.approx(4.8, abs=0.6)


def test_neither_gain_nor_block_size_changes_the_measures():
    loud, quiet = prosody([speech()]), prosody(np.array_split(speech() / 10, 37))
    assert vars(quiet) == pytest.approx(vars(loud) | {"level": loud.level - 20}, abs=0.01)


def test_lively_speech_is_active_and_a_bad_file_stops_nothing(tmp_path, cli):
    lively = saved(tmp_path / "lively.wav", speech(5, (200, 280), 4, 0.8, rate=44100), 44100, channels=2)
    flat = saved(tmp_path / "flat.wav", speech(3, (120, 100), 0.3, 2.5))
    result = cli("voice", lively, saved(tmp_path / "silent.wav", np.zeros(RATE)), flat, "--json")
    assert [(row["file"], row["label"]) for row in json.loads(result.stdout)] == [
        (str(lively), "active"),
        (str(tmp_path / "silent.wav"), None),
        (str(flat), "passive"),
    ]
    assert result.returncode == 1
    assert result.stderr.count("\n") == 1 and "silent.wav: no speech" in result.stderr


@pytest.mark.parametrize(
    "sound",
    [np.random.default_rng(0).normal(0, 0.1, RATE), 0.3 * np.sin(np.arange(RATE) * 0.1), speech(wobble=0), np.zeros(9)],
    ids=["noise", "tone", "beeps", "tiny"],
)
def test_what_is_not_speech_is_refused(sound, tmp_path):
    with pytest.raises(facesim.FacesimError, match="no speech"):
        facesim.voice(saved(tmp_path / "sound.wav", sound))


def test_a_clip_without_sound_is_refused(tmp_path):
    with open_video(tmp_path / "mute.mp4", 30) as write:
        write(np.zeros((16, 16, 3), np.uint8))
    with pytest.raises(facesim.FacesimError, match="no sound track"):
        facesim.voice(tmp_path / "mute.mp4")


def test_real_anger_is_active_and_calm_is_passive(data):
    assert facesim.voice(data / "crema" / "1001_DFA_ANG_XX.flv").label == "active"
    assert facesim.voice(data / "speech" / "lrwp9a.mpg").label == "passive"


def test_music_is_not_speech(data):
    with pytest.raises(facesim.FacesimError, match="no speech"):
        facesim.voice(data / "clips" / "no_face.mp4")


def test_the_voice_settles_a_close_call_but_not_a_clear_one(tmp_path):
    flat = saved(tmp_path / "flat.wav", speech(3, (120, 100), 0.3, 2.5))
    close, clear = (Recognition("anger", {"anger": 0.6, "sadness": other}, []) for other in (0.5, 0.0))
    assert (with_voice(close, flat).label, with_voice(clear, flat).label) == ("sadness", "anger")
    with pytest.warns(UserWarning, match="the face alone"):
        assert with_voice(close, saved(tmp_path / "silent.wav", np.zeros(RATE))) == close
