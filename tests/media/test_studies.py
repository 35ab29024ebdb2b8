"""Studies of pictures, sound and embedded text, from the files to a served model."""

import pickle
import shutil
from base64 import b64encode
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
import soundfile

from harness.commands.explore import ExploreSettings, explore
from harness.commands.predict import predict_table
from harness.config.compose import compose_experiment
from harness.errors import ConfigError, DataError
from harness.evaluation.evaluator import FoldEvaluator
from harness.evaluation.trial import Candidate, Job
from harness.features.media import pretrained
from harness.features.media.encoder import Encoder, carrying
from harness.settings.location import Location
from harness.settings.prediction import PredictSettings
from harness.space.recipe import Recipe
from harness.study.loading import open_study
from harness.study.run import load_problem
from harness.study.tables import SharedTables

QUICK = "model=logistic", "search=defaults", "cv.folds=3"
MINI = "sentence-transformers/all-MiniLM-L6-v2"


def test_a_folder_is_learnt_predicted_reported_and_served(run, photos, store):
    study = run("data.path=photos/", *QUICK)
    settings = PredictSettings(model="photos@champion", input="photos/2", output="labels.csv")
    predict_table(settings)
    labels = pd.read_csv("labels.csv")
    assert list(labels) == ["path", "label"] and labels["path"][0] == "0.PNG"
    assert (labels["label"] == 2).all()
    assert list(study.model.predict(pd.DataFrame({"path": ["photos/3/0.PNG"]}))) == ["3"]

    page = Path(study.report).read_text("utf-8")
    assert "Examples of path" in page and "Could not be drawn" not in page
    assert any("encoder=pretrained" in remark for remark in study.verdict.remarks)
    again = open_study(Location.of(study.experiment), "photos").problem.X["path"].iloc[0]
    assert again.source == photos / "1/0.PNG" and "image" in again.vectors

    mlflow.set_tracking_uri(f"sqlite:///{store / 'mlflow.db'}")
    served, file = mlflow.pyfunc.load_model("models:/photos@champion"), photos / "3/0.PNG"
    for cell in (file.read_bytes(), b64encode(file.read_bytes()).decode()):
        assert list(served.predict(pd.DataFrame({"path": [cell]}))["label"]) == ["3"]
    for cell in (str(file), "photos/3/0.PNG", file.as_uri()):
        with pytest.raises(DataError, match="opens no path"):
            served.predict(pd.DataFrame({"path": [cell]}))


def test_a_changed_file_makes_a_new_problem_and_a_moved_folder_does_not(photos, store):
    def known_as(folder):
        return load_problem(compose_experiment([f"data.path={folder}", *QUICK]))[0].fingerprint

    before = known_as(photos)
    moved = photos.rename(store / "moved")
    assert known_as(moved) == before
    shutil.copy(moved / "1/1.PNG", moved / "1/0.PNG")
    assert known_as(moved) != before


@pytest.mark.parametrize(
    ("classifier", "steps", "width"),
    [
        ("svm.SVC", {}, 1080),
        ("ensemble.ExtraTreesClassifier", {}, 32),
        ("svm.SVC", {"pca": {"step": "pca", "n_components": 40}}, 40),
        ("svm.SVC", {"map": {"step": "isomap", "n_neighbors": 30, "n_components": 5}}, 5),
    ],
)
def test_a_worker_needs_no_file_and_each_family_gets_its_width(
    photos, store, classifier, steps, width
):
    problem, _ = load_problem(compose_experiment(["data.path=photos", "metric=accuracy", *QUICK]))
    shutil.rmtree(photos)
    evaluator = FoldEvaluator(pickle.loads(pickle.dumps(problem)))
    needs = ["scaled"] if "SVC" in classifier else []
    model = {"classifier": f"sklearn.{classifier}", "needs": needs}
    candidate = Candidate(Recipe("m", model, {"auto": "auto"} | steps))
    assert evaluator.fit_and_score(Job(candidate, 0))[0].result.score > 0.85
    assert evaluator.learner.prepare(candidate, problem.data).data.X.shape == (90, width)


def test_clips_beside_other_columns_are_learnt_and_explored(run, store):
    random, rows = np.random.default_rng(0), []
    (store / "data").mkdir()
    for number, pitch in enumerate(random.uniform(200, 900, 50)):
        tone = 0.3 * np.sin(2 * np.pi * pitch * np.arange(2000) / 8000)
        soundfile.write(store / f"data/{number}.flac", tone, 8000)
        rows.append((f"{number}.flac" if number else None, random.normal(), pitch))
    pd.DataFrame(rows, columns=["clip", "noise", "pitch"]).to_csv("data/clips.csv", index=False)
    words = "data.path=data/clips.csv", "data.target=pitch", *QUICK
    study = run(*words)
    assert study.winner.score > 0.5 * study.baseline_scores["dummy"]  # under half its error
    new = pd.DataFrame({"clip": ["5.flac", None], "noise": 0})
    assert study.model.predict(new)[0] == pytest.approx(rows[5][2], abs=60)
    explore(compose_experiment(words), ExploreSettings(output="page.html"))
    page = Path("page.html").read_text("utf-8")
    assert "data:audio/mpeg" in page and "Could not be drawn" not in page


def test_without_the_extra_the_error_says_what_to_install(photos, store, monkeypatch):
    monkeypatch.setattr(pretrained, "find_spec", lambda name: None)
    with pytest.raises(ConfigError, match=r"pip install '\.\[pretrained\]'"):
        load_problem(compose_experiment(["data.path=photos", "encoder=pretrained"]))


def test_a_benchmarks_methods_each_get_their_own_encoder(photos, store):
    plain, other = (compose_experiment(["data.path=photos", *w]) for w in ([], ["encoder.text=x"]))
    problem, _ = SharedTables().load_problem(other, plain, 0)
    assert any("no encoder is used" in note for note in problem.notes)


@pytest.mark.slow
def test_embeddings_carry_meaning_to_unseen_words_and_are_not_made_twice(run, monkeypatch):
    things = {"animal": "dog cat horse cow sheep goat", "vehicle": "car bus van train ship tram"}
    forms = "i saw a {}", "there is a {} outside", "what a big {}", "my old {} is here", "a {} came"
    rows = [(form.format(w), y) for y in things for w in things[y].split() for form in forms]
    frame = pd.DataFrame(rows, columns=["text", "y"])
    words = "data.target=y", "encoder=pretrained", "search.trials=6", "cv.folds=3"
    study = run(*words, frame=frame)
    new = pd.DataFrame({"text": ["i saw a tiger", "i saw a lorry"]})
    encoder = study.model.schema.columns["text"].pretrained
    assert encoder.model == MINI and len(encoder.revision) == 40
    picked = {trial.candidate.params["features.auto.embedding"] for trial in study.trials}
    assert picked == {"with", "only", "without"}
    linear = run("data.target=y", "encoder=pretrained", *QUICK, frame=frame)
    assert list(linear.model.predict(new)) == ["animal", "vehicle"]
    monkeypatch.setattr(Encoder, "_vectors", None)
    load_problem(compose_experiment(words), frame)


@pytest.mark.slow
def test_a_texts_embedding_is_the_mean_of_its_tokens_in_any_batch_and_from_a_folder(tmp_path):
    from transformers import pipeline

    reference = pipeline("feature-extraction", MINI)
    reference.save_pretrained(tmp_path)
    expected = np.mean(reference("a short one")[0], axis=0)
    for name in (MINI, str(tmp_path)):
        encoder = Encoder("text", *pretrained.pin("text", name))
        cells = carrying(["a short one", "a much longer one, which pads the other"]).tolist()
        encoder.encode(cells)
        found = cells[0].vectors[encoder.key]
        assert found == pytest.approx(expected / np.linalg.norm(expected), abs=1e-5)


@pytest.mark.slow
def test_a_models_own_code_is_refused_unrun(tmp_path):
    config = '{"model_type": "own", "auto_map": {"AutoConfig": "own.C", "AutoModel": "own.M"}}'
    (tmp_path / "config.json").write_text(config)
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(ConfigError, match="code of its own"):
        Encoder("text", *pretrained.pin("text", str(tmp_path))).encode(carrying(["a"]))
    assert not (tmp_path / "ran").exists()


@pytest.mark.slow
def test_whisper_on_a_full_window_answers_as_the_library_does():
    import torch
    from transformers import AutoModel

    encoder = AutoModel.from_pretrained("openai/whisper-tiny").encoder
    mels = torch.randn(1, 80, 3000, generator=torch.Generator().manual_seed(0))
    with torch.inference_mode():
        found = pretrained._whisper_layers(encoder, mels)[-1]
        assert torch.allclose(found, encoder(mels).last_hidden_state, atol=1e-4)


@pytest.mark.slow
def test_pictures_are_told_apart_by_a_pretrained_encoder(run, photos):
    study = run("data.path=photos", "encoder=pretrained", "features.auto.embedding=only", *QUICK)
    assert study.winner.score > 0.4 * study.baseline_scores["dummy"]
    assert list(study.model.predict(pd.DataFrame({"path": ["photos/3/0.PNG"]}))) == ["3"]
