import json

import numpy as np
import pytest
from made_tracks import track_of, write_study
from short_clips import write_clip

import facesim
from facesim.archive import load_arrays, save_arrays
from facesim.errors import FacesimWarning
from facesim.recognition.baselines import shape
from facesim.recognition.method import METHODS
from facesim.recognition.model import Model
from facesim.recognition.scoring import Evaluation, Outcome

LABELS = {"grin": "smile", "gasp": "surprise", "kiss $x$": "AU18+AU22", "Neutral": "neutral"}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return write_study(tmp_path_factory.mktemp("study"), LABELS)


@pytest.mark.parametrize("method", METHODS)
def test_a_saved_model_knows_the_users_labels_in_a_long_clip(study, method, tmp_path):
    model = facesim.train(study, tmp_path / "my.model", method)
    track = track_of(15, (2, "smile=0.8"), (9, "surprise=0.8"))
    result = facesim.recognize(track, model=tmp_path / "my.model")
    assert [episode.label for episode in result.episodes] == ["grin", "gasp"]
    assert result == facesim.recognize(track, model=model)
    assert facesim.recognize(track_of(2), model=model).label == "neutral"


def test_a_trained_model_names_its_muscles_and_what_it_never_saw(study):
    model = facesim.train(study)
    assert next(iter(facesim.recognize(track_of(2, (0, "smile")), model=model).muscles)) == "zygomaticus_major"
    assert facesim.recognize(track_of(2, (0, "disgust")), model=model).label == "unknown"


def test_labels_may_differ_by_side_alone(tmp_path):
    labels = write_study(tmp_path, {"left": "AU46_left", "right": "AU46_right"})
    assert facesim.evaluate(labels).accuracy == 1


def test_a_persons_other_clips_correct_for_their_manner_unless_they_are_all_alike(tmp_path):
    faint = {"a": "AU12=0.15", "b": "AU12=0.4", "c": "AU12=0.7"}
    model = facesim.train(write_study(tmp_path, faint, repeats=2))
    for number, level in enumerate([0.35, 0.36, 0.58, 0.59, 0.9, 0.91]):
        track_of(2, (0, f"AU12={level}"), fps=15).save(tmp_path / "lively" / f"{number}.csv")
        track_of(2, (0, f"AU12={0.1 + number / 300}"), fps=15).save(tmp_path / "calm" / f"{number}.csv")

    def labels(folder, **options):
        return "".join(facesim.recognize(file, model=model, **options).label for file in sorted(folder.iterdir()))

    assert labels(tmp_path / "lively") != "aabbcc" == labels(tmp_path / "lively", neutral=tmp_path / "lively")
    assert labels(tmp_path / "calm", neutral=tmp_path / "calm") == "aaaaaa"


def test_other_spellings_are_scored_as_built_in_labels_but_kept_by_a_model(tmp_path):
    labels = write_study(tmp_path, {"Happiness": "smile", "afraid": "fear"}, 2)
    scored = facesim.evaluate(labels, untrained=True)
    assert (scored.accuracy, scored.labels) == (1, ["fear", "smile"])
    assert facesim.evaluate(labels, model=facesim.train(labels)).labels == ["Happiness", "afraid"]


def test_head_pose_is_learnt_only_when_asked(tmp_path, cli):
    lines = ["file,label,subject"]
    for subject in range(2):
        for number, (label, pitch) in enumerate([("proud", 15), ("shy", -15)] * 3):
            nod = {"head_pitch": lambda time, pitch=pitch + number: pitch + 0 * time}
            track_of(2, (0, "smile"), fps=10, **nod).save(tmp_path / f"{subject}{number}.csv")
            lines.append(f"{subject}{number}.csv,{label},{subject}")
    (labels := tmp_path / "labels.csv").write_text("\n".join(lines))
    assert (facesim.evaluate(labels).accuracy, facesim.evaluate(labels, pose=True).accuracy) == (0.5, 1)
    facesim.train(labels, tmp_path / "face.model")
    assert cli("train", labels, "--pose", "-o", tmp_path / "pose.model").returncode == 0
    assert [facesim.evaluate(labels, model=tmp_path / f"{name}.model").accuracy for name in ("face", "pose")] == [
        0.5,
        1,
    ]
    assert cli("evaluate", labels, "--pose", "--untrained").returncode == 2
    with pytest.raises(facesim.FacesimError, match="only when `dynamics` is trained"):
        facesim.train(labels, method="peak", pose=True)


def test_folds_never_share_a_subject(study, monkeypatch):
    trained, train = [], Model.train
    monkeypatch.setattr(Model, "train", lambda *given: trained.append({e.subject for e in given[1]}) or train(*given))
    assert facesim.evaluate(study, "peak").accuracy == 1
    assert trained == [{"p1", "p2"}, {"p0", "p2"}, {"p0", "p1"}]


def test_the_command_prints_every_method_plots_and_names_what_it_skips(cli, study, tmp_path):
    labels = study.with_name("more.csv")
    labels.write_text(study.read_text() + "\ngone.mp4,grin,p0")
    done = cli("evaluate", labels, "--method", "all", "--json", "--plot", tmp_path / "all.png")
    results = json.loads(done.stdout)
    assert [result["method"] for result in results] == list(METHODS)
    assert results[0]["confusion"] == (3 * np.eye(4)).tolist()
    assert "gone.mp4" in results[0]["skipped"][0]["file"]
    assert "gone.mp4: no such file" in done.stderr
    assert (tmp_path / "all.png").read_bytes().startswith(b"\x89PNG")


def test_footage_is_fitted_once_for_all_methods(tmp_path, monkeypatch):
    from facesim.tracking import fitting

    write_clip(tmp_path / "a.mp4")
    (tmp_path / "b.mp4").write_bytes(b"no video")
    (tmp_path / "labels.csv").write_text("file,label,subject\na.mp4,smile,x\nb.mp4,smile,x\n")
    fitted, fit = [], fitting.fit
    monkeypatch.setattr(fitting, "fit", lambda source, **options: fitted.append(source.name) or fit(source, **options))
    with pytest.warns(FacesimWarning, match="b.mp4.*skipped"):
        results = facesim.evaluate(tmp_path / "labels.csv", "all", untrained=True, jobs=1)
    assert fitted == ["a.mp4", "b.mp4"]
    assert results["dynamics"].accuracy == results["peak"].accuracy == 1


def test_the_interval_is_wilsons_unless_subjects_differ():
    outcomes = [Outcome("", str(k % 5), "a", "a" if k < 80 else "b", 0) for k in range(100)]
    assert Evaluation("", outcomes, {}).interval == pytest.approx((0.711, 0.867), abs=0.001)
    one_fails = [outcome._replace(subject=str(k // 20)) for k, outcome in enumerate(outcomes)]
    assert Evaluation("", one_fails, {}).interval[0] < 0.4


def test_false_alarms_are_errors():
    answers = [("neutral", "smile", 0), ("smile", "smile", 1), ("smile", "smile", 0), ("smile", "unknown", 0)]
    evaluation = Evaluation("", [Outcome("", "x", *answer) for answer in answers], {})
    assert (evaluation.accuracy, evaluation.false_alarms, evaluation.strict_accuracy) == (0.5, 2, 0.25)


@pytest.mark.parametrize("count", [2, 4])
def test_the_saved_machines_vote_as_scikit_learn_does(count):
    from sklearn.svm import SVC

    random = np.random.default_rng(0)
    labels = np.arange(60) % count
    points = random.normal(size=(60, 5)) + np.eye(5)[labels]
    reference = SVC(kernel="linear", C=shape._SVM_C / points.var(axis=0).sum()).fit(points, labels)
    votes = [shape._votes(shape._pairwise_svms(points, labels), point, count) for point in points]
    clear = np.diff(np.sort(votes)[:, -2:])[:, 0] > 0.1
    assert clear.mean() > 0.8
    assert (np.argmax(votes, axis=1) == reference.predict(points))[clear].all()


def test_what_cannot_be_learnt_or_written_is_refused_at_once(study, tmp_path):
    with pytest.raises(facesim.FacesimError, match="only one label"):
        facesim.train(write_study(tmp_path / "a", {"grin": "smile"}, 2))
    with pytest.raises(facesim.FacesimError, match="only one subject"):
        facesim.evaluate(write_study(tmp_path / "b", LABELS, 1))
    with pytest.raises(facesim.FacesimError, match="replace an input"):
        facesim.train(study, study)
    with pytest.raises(facesim.FacesimError, match="did you mean peak"):
        facesim.train(study, method="peek")


@pytest.mark.parametrize("method", METHODS)
def test_a_damaged_model_is_refused(study, method, tmp_path):
    facesim.train(study, tmp_path / "my.model", method)
    arrays = load_arrays(tmp_path / "my.model", "model", 2)[1]
    save_arrays(tmp_path / "bad.model", "model", 2, arrays | {"labels": arrays["labels"][:-1]})
    with pytest.raises(facesim.FacesimError, match="bad.model: the model is damaged"):
        facesim.load_model(tmp_path / "bad.model")
