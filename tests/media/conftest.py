import numpy as np
import pytest
from PIL import Image
from sklearn.datasets import load_digits


@pytest.fixture
def photos(tmp_path):
    """A folder of 90 handwritten digits, with a subfolder for each of 1, 2 and 3."""
    digits = load_digits()
    for label in (1, 2, 3):
        folder = tmp_path / "photos" / str(label)
        folder.mkdir(parents=True)
        for number, pixels in enumerate(digits.images[digits.target == label][:30]):
            Image.fromarray((pixels * 15).astype(np.uint8)).save(folder / f"{number}.PNG")
    return tmp_path / "photos"
