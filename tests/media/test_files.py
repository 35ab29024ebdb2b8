"""Files as people have them."""

from io import BytesIO

import numpy as np
import pandas as pd
import pytest
import soundfile
from PIL import Image
from sklearn.datasets import load_sample_image

from harness.data.copies import labelled_hashes, originals
from harness.errors import DataError
from harness.evaluation.problem import Problem
from harness.features.media import images, sound
from harness.features.media.encoder import Encoder
from harness.io.table import read_table
from harness.model.binning import Binning
from harness.settings.data import DataSettings
from harness.settings.experiment import Experiment
from harness.storage.vectors import encoded

COLOUR = Image.fromarray(load_sample_image("flower.jpg")).resize((96, 64))
GREY = COLOUR.convert("L")


def saved(image, format, **options):
    file = BytesIO()
    image.save(file, format, **options)
    file.seek(0)
    return file


def turned():
    exif = Image.Exif()
    exif[0x0112] = 6
    return saved(COLOUR.rotate(90, expand=True), "JPEG", exif=exif, quality=95)


def deep(format):
    return saved(Image.fromarray(np.asarray(GREY, np.uint16) * 257), format)


@pytest.mark.parametrize(
    ("file", "looks_like"),
    [
        *((saved(COLOUR, name, quality=95), COLOUR) for name in ("JPEG", "WEBP", "BMP", "PNG")),
        *((saved(COLOUR.convert(mode), "TIFF"), COLOUR) for mode in ("RGBA", "CMYK")),
        *((deep(name), GREY) for name in ("PNG", "TIFF", "PPM")),
        (saved(COLOUR.convert("CMYK"), "JPEG", quality=95), COLOUR),
        (saved(COLOUR.quantize(), "PNG"), COLOUR),
        (saved(GREY, "PPM"), GREY),
        (turned(), COLOUR),
        (saved(Image.new("LA", COLOUR.size), "PNG"), Image.new("L", COLOUR.size, 255)),
    ],
)
def test_a_picture_reads_alike_however_it_was_saved(file, looks_like):
    found, expected = images.read_image(file, 64), looks_like.convert("RGB")
    assert np.abs(np.asarray(found, float) - np.asarray(expected)).mean() < 5


@pytest.mark.parametrize(
    ("format", "rate", "channels"),
    [("WAV", 8000, 1), ("FLAC", 96_000, 2), ("OGG", 22_050, 1), ("MP3", 44_100, 2)],
)
def test_a_tone_keeps_its_pitch_and_length_however_it_was_saved(format, rate, channels):
    tone, file = 0.5 * np.sin(2 * np.pi * 440 * np.arange(rate) / rate), BytesIO()
    soundfile.write(file, np.column_stack([tone] * channels), rate, format=format)
    samples = sound.read_sound(BytesIO(file.getvalue()))
    assert len(samples) == pytest.approx(sound.RATE, rel=0.06)
    assert np.abs(np.fft.rfft(samples[: sound.RATE])).argmax() == 440


@pytest.mark.parametrize("samples", [np.zeros(1), np.zeros(5000), np.ones(3)])
def test_silence_and_a_click_have_finite_features(samples):
    usual = sound.describe_sound(np.random.default_rng(0).normal(size=9000))
    features = sound.describe_sound(samples)
    assert features.shape == usual.shape and np.isfinite(features).all()


def test_huge_files_are_refused_by_their_headers():
    with pytest.raises(DataError, match="limit of 80,000,000 pixels"):
        images.read_image(BytesIO(b"P5 9000 9000 255 "), 64)
    file = BytesIO()
    soundfile.write(file, np.zeros(601 * 100), 100, format="WAV")
    with pytest.raises(DataError, match="600 s"):
        sound.read_sound(BytesIO(file.getvalue()))


def test_a_folder_is_a_table_of_paths_and_classes(photos):
    for clutter in (".DS_Store", "1/Thumbs.db", "2/._0.PNG", "notes.txt"):
        (photos / clutter).write_text("x")
    (photos / "1").rename(photos / "NA")
    table = read_table(DataSettings(path=str(photos)))
    assert table.schema.kinds == {"path": "image"}
    assert (table.id_column, table.target) == ("path", "label")
    assert table.frame["label"].value_counts().to_dict() == {"2": 30, "3": 30, "NA": 30}
    assert [note for note in table.notes if "Left out" in note] == [
        "Left out as files of another kind: notes.txt (data.path)."
    ]


def test_missing_and_broken_files_are_named(photos, tmp_path):
    paths = [f"photos/1/{number}.PNG" for number in range(31)]
    pd.DataFrame({"file": paths, "y": range(31)}).to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(DataError, match=r"data row 31: there is no file 'photos/1/30\.PNG'"):
        read_table(DataSettings(path=str(tmp_path / "t.csv"), target="y"))
    (photos / "2/5.PNG").write_bytes((photos / "2/5.PNG").read_bytes()[:60])
    (photos / "3/7.PNG").write_bytes(b"")
    table = read_table(DataSettings(path=str(photos)))
    with pytest.raises(DataError, match=r"(?s)2 files.*5\.PNG' is damaged.*7\.PNG' is not a"):
        encoded(table.frame, table.schema, tmp_path)


def test_names_of_files_that_are_not_there_stay_ids():
    frame = pd.DataFrame({"file": [f"{n}.jpg" for n in range(30)], "x": np.arange(30) % 7, "y": 1})
    assert read_table(DataSettings(target="y"), frame).schema.features == ["x"]


def test_each_content_is_encoded_once_even_across_an_interruption(photos, tmp_path, monkeypatch):
    (photos / "1/copy.png").write_bytes((photos / "1/0.PNG").read_bytes())
    seen, vectors = [], Encoder._vectors

    def watched(self, cells):
        seen.extend(cells)
        if len(seen) == 40:
            raise KeyboardInterrupt
        return vectors(self, cells)

    def encode():
        table = read_table(DataSettings(path=str(photos)))
        return encoded(table.frame, table.schema, tmp_path)["path"]

    monkeypatch.setattr(Encoder, "_vectors", watched)
    with pytest.raises(KeyboardInterrupt):
        encode()
    first, second = encode(), encode()
    assert (len(seen), len(set(seen))) == (91, 90)
    assert np.array_equal(*([cell.vectors["image"] for cell in one] for one in (first, second)))


def test_pictures_of_another_sort_fall_in_the_outermost_bin_for_drift(photos):
    known = read_table(DataSettings(path=str(photos))).frame["path"]
    COLOUR.save(photos / "1/0.PNG")
    new = read_table(DataSettings(path=str(photos))).frame["path"]
    bins = Binning.of(known, "image", 10)
    assert list(np.bincount(bins.codes(known))) == [0] + [9] * 10
    assert bins.codes(new)[0] == 10


def test_rows_that_share_a_file_are_copies_but_a_placeholder_joins_none():
    files = [*map(str, range(400)), "7", *["placeholder"] * 40, None, None]
    X, y = pd.DataFrame({"file": files, "x": np.arange(443.0)}), np.arange(443) % 2
    first = originals(X, y, labelled_hashes(X, y), files=["file"])
    assert list(np.flatnonzero(first != np.arange(443))) == [400] and first[400] == 7


@pytest.mark.parametrize("role", ["time", "group"])
def test_a_copy_of_a_training_file_is_not_scored_under_time_or_groups(photos, role):
    files = np.random.default_rng(0).permutation(sorted(photos.glob("*/*.PNG")))
    files = [*files, *files[:60:3]]
    frame = pd.DataFrame({"path": map(str, files), "y": [file.parent.name for file in files]})
    frame = frame.sample(frac=1, random_state=0).assign(batch=np.arange(110) // 5)
    experiment = Experiment(data={"target": "y", role: "batch"})
    problem = Problem.of(read_table(experiment.data, frame), experiment)
    for train, scored in (*problem.folds, (problem.train, problem.holdout)):
        assert not set(problem.X.path.iloc[train]) & set(problem.X.path.iloc[scored])
