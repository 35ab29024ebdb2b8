"""Reading a picture however it was saved, and describing it by pixels, colours and edges."""

from typing import BinaryIO

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from harness.errors import DataError

FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "PPM", "GIF")
MOST_PIXELS = 80_000_000
MOST_ASPECT = 8  # a longer strip is squeezed, as enlarging its short side would fill the memory
SIDE = 64  # of the square that is described
ORIENTATIONS = 9


def read_image(file: BinaryIO, side: int) -> Image.Image:
    """Return an upright RGB picture, with white behind whatever is transparent.

    Args:
        file: The picture's bytes.
        side: A larger picture is shrunk until its short side has this many pixels.
    """
    too_large = f"has more than the limit of {MOST_PIXELS:,} pixels. Shrink it"
    try:
        image: Image.Image = Image.open(file, formats=FORMATS)
        if image.width * image.height > MOST_PIXELS:
            raise DataError(too_large)
        image.draft(None, (side, side))  # a JPEG can be decoded small, which is far quicker
        ImageOps.exif_transpose(image, in_place=True)
        image = _as_rgb(image)
    except DataError:
        raise
    except Image.DecompressionBombError:
        raise DataError(too_large) from None
    except UnidentifiedImageError:
        raise DataError("is not a JPEG, PNG, WebP, BMP, TIFF, PGM or GIF image") from None
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise DataError(f"is damaged or cut off ({error})") from error
    short = min(image.size)
    scale = min(1, side / short)
    width, height = (round(scale * min(length, MOST_ASPECT * short)) for length in image.size)
    return image.resize((width, height), Image.Resampling.BICUBIC, reducing_gap=3)


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # Pillow's own conversion would clip these at 255
        values = np.nan_to_num(np.asarray(image, np.float32), posinf=0, neginf=0)
        low, high = min(0, values.min()), values.max()
        # Instruments often fill only 12 bits of the 16.
        whites = (1, 255, 4095, 65535) if image.mode == "F" else (4095, 65535)
        white = next((level for level in whites if high <= level), high)
        image = Image.fromarray(np.rint((values - low) * (255 / (white - low))).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def describe_image(image: Image.Image) -> np.ndarray:
    """Return small pixels, a histogram of colours, and histograms of oriented gradients.

    The weights let each part count about as much as the others in a distance.
    """
    square = image.resize((SIDE, SIDE), Image.Resampling.BICUBIC)
    channels = np.asarray(square.convert("YCbCr"), np.float32) / 255
    grey = channels[..., 0]
    edges = _oriented_gradients(grey)
    parts = [
        0.5 * _pooled(grey, 16),
        3.0 * _pooled(channels[..., 1:], 4),
        2.0 * _colour_histogram(square),
        0.5 * _normalised(_pooled(edges, 8)),
        1.0 * _normalised(_pooled(edges, 4)),
    ]
    return np.concatenate([part.ravel() for part in parts])


def _pooled(values: np.ndarray, cells: int) -> np.ndarray:
    """Average a square's values over a grid of `cells` by `cells`."""
    size = SIDE // cells
    return values.reshape(cells, size, cells, size, -1).mean(axis=(1, 3))


def _colour_histogram(square: Image.Image) -> np.ndarray:
    """Return the root of each colour's share, among 8 hues, 3 saturations and 3 brightnesses."""
    bins = (8, 3, 3)
    levels = np.asarray(square.convert("HSV"), int).reshape(-1, 3) * bins // 256
    counts = np.bincount(np.ravel_multi_index(tuple(levels.T), bins), minlength=np.prod(bins))
    return np.sqrt(counts / SIDE**2)


def _oriented_gradients(grey: np.ndarray) -> np.ndarray:
    """Share each pixel's gradient between the two nearest orientations."""
    down, across = np.gradient(grey)
    place = np.arctan2(down, across)[..., None] % np.pi * (ORIENTATIONS / np.pi)
    apart = np.abs(place - np.arange(ORIENTATIONS, dtype=np.float32))
    nearness = np.maximum(0, 1 - np.minimum(apart, ORIENTATIONS - apart))
    return np.hypot(down, across)[..., None] * nearness


def _normalised(histograms: np.ndarray) -> np.ndarray:
    """Even out contrast: weigh each cell against its own edges and those of the whole picture."""
    strength = histograms.sum(axis=-1, keepdims=True)
    return np.sqrt(histograms / (strength + 0.5 * strength.mean() + 1e-4))
