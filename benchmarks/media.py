"""Images, sound and text: harness beside raw values in an SVM, and beside an encoder in a script.

    python benchmarks/media.py faces/ digits/ reviews.csv [encoder=pretrained] [--test-share 2/3]

Each source is a folder with a subfolder for each class, or a CSV file of `text` and `label`.
A share of its rows, by default a third, is kept from both sides and scores them.
"""

import argparse
import time
from fractions import Fraction
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import soundfile
from common import HARNESS, timed
from PIL import Image
from scipy.signal import resample_poly
from scipy.stats import binomtest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from harness.config.compose import compose_experiment
from harness.io.table import read_table
from harness.study.encoding import with_vectors

Result = tuple[np.ndarray, dict[str, float]]  # which test rows were wrong, and other figures


def read_source(source: Path) -> tuple[str, pd.DataFrame]:
    if source.is_file():
        return "text", pd.read_csv(source).rename(columns={"text": "cell"})[["cell", "label"]]
    files = sorted(source.resolve().glob("*/*.*"))
    rows = pd.DataFrame({"cell": map(str, files), "label": [f"c{f.parent.name}" for f in files]})
    return "audio" if files[0].suffix == ".wav" else "image", rows


def by_harness(folder: Path, test: pd.DataFrame, words: list[str]) -> Result:
    name = f"study{len(words)}"
    timed(*HARNESS, *words, f"name={name}", folder=folder)
    keys = f"model={name}@champion", "input=test.csv", "output=out.csv", "probabilities=true"
    timed(*HARNESS, "predict", *keys, folder=folder)
    answers = pd.read_csv(folder / "out.csv")
    probabilities = answers[[f"p_{label}" for label in sorted(set(test["label"]))]]
    wrong = answers["label"].to_numpy() != test["label"].to_numpy()
    return wrong, {"log loss": log_loss(test["label"], probabilities)}


def raw_svm(kind: str, train: pd.DataFrame, test: pd.DataFrame) -> Result:
    """Tune an SVM on pixels, or on samples cut or padded to one length."""
    paths = [*train["cell"], *test["cell"]]
    if kind == "image":
        X = np.stack([np.asarray(Image.open(path), float).ravel() for path in paths])
    else:
        clips = [soundfile.read(path)[0] for path in paths]
        length = int(np.quantile([len(clip) for clip in clips], 0.9))
        X = np.stack([np.pad(clip, (0, length))[:length] for clip in clips])
    X = X - X[: len(train)].mean(axis=0)
    X /= np.sqrt(X[: len(train)].var(axis=0).sum())
    squares = (X**2).sum(axis=1)
    distances = squares[:, None] + squares - 2 * X @ X.T
    searches = []
    for gamma in (0.01, 0.1, 0.3, 1, 3):
        kernel = np.exp(-gamma * distances[:, : len(train)])
        search = GridSearchCV(SVC(kernel="precomputed"), {"C": [0.1, 1, 10, 100, 1000]})
        searches.append((search.fit(kernel[: len(train)], train["label"]), kernel[len(train) :]))
    best, kernel = max(searches, key=lambda pair: pair[0].best_score_)
    return best.predict(kernel) != test["label"].to_numpy(), {}


def script_vectors(kind: str, name: str, cells: list[str]) -> np.ndarray:
    """Embed as the models' cards do, in batches."""
    import torch
    from transformers import AutoModel, AutoProcessor

    model, prepare = AutoModel.from_pretrained(name), AutoProcessor.from_pretrained(name)
    order, rows = np.argsort([len(cell) for cell in cells]), []
    for start in range(0, len(cells), 32):
        batch = [cells[place] for place in order[start : start + 32]]
        with torch.inference_mode():
            if kind == "text":
                inputs = prepare(batch, padding=True, truncation=True, return_tensors="pt")
                states = model(**inputs).last_hidden_state * inputs["attention_mask"][..., None]
                rows += torch.nn.functional.normalize(states.sum(dim=1))
            elif kind == "image":
                images = [Image.open(path).convert("RGB") for path in batch]
                rows += model(**prepare(images=images, return_tensors="pt")).pooler_output
            else:  # Whisper's, averaged over the part of its 30 s that holds the clip
                clips = [resample_poly(x, 16_000, rate) for x, rate in map(soundfile.read, batch)]
                inputs = prepare(audio=clips, sampling_rate=16_000, return_tensors="pt")
                states = model.encoder(inputs["input_features"]).last_hidden_state
                pairs = zip(states, clips, strict=True)
                rows += [state[: len(clip) // 320 + 1].mean(dim=0) for state, clip in pairs]
    return torch.stack(rows).numpy()[np.argsort(order)]


def by_script(kind: str, name: str, train: pd.DataFrame, test: pd.DataFrame) -> Result:
    started = time.process_time()
    X = script_vectors(kind, name, list(train["cell"]))
    seconds = time.process_time() - started
    pipeline = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    search = GridSearchCV(pipeline, {"logisticregression__C": np.logspace(-3, 2, 6)})
    search.fit(X, train["label"])
    X = script_vectors(kind, name, list(test["cell"]))
    loss = log_loss(test["label"], search.predict_proba(X))
    return search.predict(X) != test["label"].to_numpy(), {"log loss": loss, "encoding s": seconds}


def encoding_seconds(kind: str, words: list[str]) -> tuple[str, float]:
    """Fill the store's cache, and return the encoder's name and the CPU time that it took."""
    from transformers import AutoConfig, AutoModel, AutoProcessor

    experiment = compose_experiment(words)
    name = getattr(experiment.encoder, kind)
    # Neither side is to pay for downloads or imports.
    AutoProcessor.from_pretrained(name)
    AutoModel.from_pretrained(name, config=AutoConfig.from_pretrained(name))
    started = time.process_time()
    with_vectors(read_table(experiment.data), experiment)
    return name, time.process_time() - started


def compare(source: Path, given: list[str], test_share: float, folder: Path) -> None:
    kind, rows = read_source(source)
    train, test = train_test_split(
        rows, test_size=test_share, stratify=rows["label"], random_state=0
    )
    train.to_csv(folder / "train.csv", index=False)
    test[["cell"]].to_csv(folder / "test.csv", index=False)
    words = [f"data.path={folder / 'train.csv'}", "data.target=label", f"store={folder}"]
    encoder = [word for word in given if word.startswith("encoder")]
    words += [word for word in given if word not in encoder]

    def show(method: str, wrong: np.ndarray, figures: dict[str, float]) -> None:
        named = {"error": wrong.mean()} | figures
        text = ", ".join(f"{name} {value:.3f}" for name, value in named.items())
        print(f"{source.name} ({len(train)} + {len(test)} rows), {method}: {text}", flush=True)

    show("harness", *by_harness(folder, test, words))
    if kind != "text":
        show("raw values in a tuned SVM", *raw_svm(kind, train, test))
    if encoder:
        name, seconds = encoding_seconds(kind, words + encoder)
        ours, figures = by_harness(folder, test, words + encoder)
        show(f"harness with {name}", ours, figures | {"encoding s": seconds})
        theirs, figures = by_script(kind, name, train, test)
        show(f"a script with {name}", theirs, figures)
        lost, won = int((ours & ~theirs).sum()), int((theirs & ~ours).sum())
        p = binomtest(lost, lost + won).pvalue if lost + won else 1  # McNemar's exact test
        print(f"  only harness is wrong on {lost} rows, only the script on {won}: p = {p:.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="+", help="sources, and a study's keys")
    parser.add_argument("--test-share", type=Fraction, default="1/3")
    options = parser.parse_args()
    settings = [word for word in options.words if "=" in word]
    for argument in options.words:
        if argument not in settings:
            with TemporaryDirectory() as scratch:
                compare(Path(argument), settings, float(options.test_share), Path(scratch))
