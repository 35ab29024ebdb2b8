"""Reading a recording however it was saved, and describing it by its log-mel spectrogram."""

from functools import cache
from typing import BinaryIO

import numpy as np
import soundfile
from scipy import fft, signal

from harness.errors import DataError

RATE = 16_000  # samples a second, of every recording once it is read
MOST_SECONDS, MOST_RATE, MOST_SAMPLES = 600, 384_000, 120_000_000
WINDOW, HOP, BANDS = 512, 160, 40
RANGE_DB = 60  # below the loudest moment, under which everything counts as silence
QUIET_DB = 30  # a start or an end that is this much quieter is left out of the course over time
PARTS, COEFFICIENTS = 8, 13  # of that course


def read_sound(file: BinaryIO) -> np.ndarray:
    """Return the recording in `file` as one channel of samples at `RATE`."""
    try:
        with soundfile.SoundFile(file) as sound:
            rate = sound.samplerate
            if sound.frames > MOST_SECONDS * rate or rate > MOST_RATE:
                raise DataError(
                    f"lasts {sound.frames / rate:,.0f} s at {rate:,} Hz, and the limits are "
                    f"{MOST_SECONDS} s and {MOST_RATE:,} Hz. Cut it into clips"
                )
            if sound.frames * sound.channels > MOST_SAMPLES:
                raise DataError(f"has more than the limit of {MOST_SAMPLES:,} samples. Cut it")
            samples = np.nan_to_num(sound.read(dtype="float32", always_2d=True).mean(axis=1))
    except soundfile.SoundFileError:
        raise DataError("is damaged, or is not a WAV, FLAC, OGG or MP3 recording") from None
    if not len(samples):
        raise DataError("holds no sound")
    return signal.resample_poly(samples, RATE, rate)


def log_mel(samples: np.ndarray) -> np.ndarray:
    """Return the decibels of each mel band, with a row for each hundredth of a second."""
    padded = np.pad(samples, WINDOW // 2)
    frames = np.lib.stride_tricks.sliding_window_view(padded, WINDOW)[::HOP]
    power = np.abs(fft.rfft(frames * np.hanning(WINDOW).astype(np.float32))) ** 2
    decibels = 10 * np.log10(power @ _mel_filters() + 1e-10)
    return np.maximum(decibels, decibels.max() - RANGE_DB)


def describe_sound(samples: np.ndarray) -> np.ndarray:
    """Return each band's statistics over time, the spectrum's course, loudness and length."""
    decibels = log_mel(samples)
    peak, loudness = decibels.max(), decibels.max(axis=1)
    heard = np.flatnonzero(loudness >= peak - QUIET_DB)
    bands = decibels[heard[0] : heard[-1] + 1] - peak
    changes = np.diff(bands, axis=0, prepend=bands[:1])
    cepstra = fft.dct(bands, norm="ortho")[:, :COEFFICIENTS]
    stretched = np.repeat(cepstra, PARTS, axis=0).reshape(PARTS, -1, COEFFICIENTS)
    parts = [
        bands.mean(axis=0),
        bands.max(axis=0),
        2 * bands.std(axis=0),
        4 * changes.std(axis=0),
        2 * cepstra.std(axis=0),
        stretched.mean(axis=1) - cepstra.mean(axis=0),
        np.array([peak, 10 * np.log(len(bands))]),
    ]
    return np.concatenate([part.ravel() for part in parts])


@cache
def _mel_filters() -> np.ndarray:
    """Return triangles, evenly spaced in mels, that sum frequencies into bands."""
    mels = np.log1p(fft.rfftfreq(WINDOW, 1 / RATE) / 700)
    centres, step = np.linspace(0, mels[-1], BANDS + 2, retstep=True)
    return np.maximum(0, 1 - np.abs(mels[:, None] - centres[1:-1]) / step).astype(np.float32)
