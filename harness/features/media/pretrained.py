"""Pretrained networks from the Hugging Face hub or a folder: pinned, loaded and pooled."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from harness.errors import ConfigError

MOST_TOKENS = 512
WINDOW_SECONDS, SHORTEST_SECONDS = 10, 0.5  # a recording is heard in windows of such a length
WHISPER_SECONDS = 8  # it learnt from padded clips, and hears a short one better with silence after
WHISPER_STEPS = 50  # a second
MODEL_FILES = (".json", ".safetensors", ".bin", ".txt", ".model")
_running = Lock()  # a network uses every core, and its tokenizer cannot be shared


def pin(kind: str, name: str) -> tuple[str, str]:
    """Return the model that the user named, and its revision at this moment.

    Args:
        kind: The kind of column that it is for.
        name: A folder, or a name on the hub, which may end in `@revision`.
    """
    _require_libraries(f"encoder.{kind}")
    folder = Path(name).expanduser()
    if folder.is_dir():
        if not (folder / "config.json").is_file():
            raise ConfigError(
                f"encoder.{kind}: '{name}' has no config.json. Name a folder that "
                "save_pretrained wrote."
            )
        return str(folder.resolve()), _folder_digest(folder)
    if folder.is_absolute() or name.startswith("."):
        raise ConfigError(f"encoder.{kind}: there is no folder '{name}'.")
    from huggingface_hub import hf_hub_download

    model, _, revision = name.partition("@")
    try:
        config = hf_hub_download(model, "config.json", revision=revision or None)
    except Exception as error:
        raise ConfigError(
            f"encoder.{kind}: '{name}' is no folder, and cannot be fetched from the Hugging Face "
            f"hub ({type(error).__name__}). Check its name and the network."
        ) from error
    return model, Path(config).parent.name


def embed(kind: str, model: str, revision: str, inputs: list[Any]) -> np.ndarray:
    """Return a row for each text, picture or recording.

    Args:
        kind: Which of those the inputs are.
        model: A model, as `pin` returned it.
        revision: Its revision.
        inputs: Strings, RGB pictures, or samples at 16 kHz.
    """
    _require_libraries(f"The encoder '{model}'")
    import torch

    with _running, torch.inference_mode(), _explaining(kind, model):
        network = _network(kind, model, revision)
        if kind == "text":
            return network.texts(inputs).numpy()
        return (network.images(inputs) if kind == "image" else network.sounds(inputs)).numpy()


class Network:
    """A frozen model with its preprocessor. No code that comes with a model is ever run."""

    def __init__(self, kind: str, name: str, revision: str, offline: bool) -> None:
        import transformers

        self.name = name
        self.where: dict[str, Any] = {"local_files_only": offline}
        if not Path(name).is_absolute():
            self.where["revision"] = revision
        options: dict[str, Any] = self.where | {"trust_remote_code": False}
        model, loading = transformers.AutoModel.from_pretrained(
            name, dtype="float32", output_loading_info=True, **options
        )
        # The library makes up missing weights at random. These few are never used here.
        unused = ("pooler", "masked_spec_embed", "decoder")
        if any(not any(part in key for part in unused) for key in loading["missing_keys"]):
            raise ValueError("its files lack some of its weights")
        has_decoder = model.config.is_encoder_decoder and kind != "image"
        self.model = (model.get_encoder() if has_decoder else model).eval()
        # Models such as CLIP and CLAP have a tower for each kind.
        self.tower = getattr(model, f"get_{kind}_features", None)
        loader = {"text": "AutoTokenizer", "image": "AutoImageProcessor"}
        auto = getattr(transformers, loader.get(kind, "AutoFeatureExtractor"))
        self.prepare = auto.from_pretrained(name, **options)
        if kind == "text":
            self._suit_text()

    def _suit_text(self) -> None:
        """Follow the length and the pooling that a sentence-transformers model was trained with."""
        tokenizer = self.prepare
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
        tokenizer.padding_side = "right"
        trained = self._settings("sentence_bert_config.json").get("max_seq_length") or MOST_TOKENS
        self.tokens = min(MOST_TOKENS, tokenizer.model_max_length, trained)
        self.by_first = self._settings("1_Pooling/config.json").get("pooling_mode_cls_token")

    def _settings(self, file: str) -> dict[str, Any]:
        from huggingface_hub import hf_hub_download
        from huggingface_hub.errors import RemoteEntryNotFoundError

        path = Path(self.name, file)
        if "revision" in self.where:
            try:
                path = Path(hf_hub_download(self.name, file, **self.where))
            except RemoteEntryNotFoundError:
                return {}
            except OSError:
                if self.where["local_files_only"] and not self._known_absent(file):
                    raise
                return {}
        return json.loads(path.read_bytes()) if path.is_file() else {}

    def _known_absent(self, file: str) -> bool:
        from huggingface_hub import try_to_load_from_cache

        return try_to_load_from_cache(self.name, file, revision=self.where["revision"]) is not None

    def texts(self, texts: list[str]) -> Any:
        padding = "max_length" if self.tower else True
        tokens = self.prepare(
            texts, padding=padding, truncation=True, max_length=self.tokens, return_tensors="pt"
        )
        if self.tower:
            return _joined(self.tower(**tokens).pooler_output)
        states = self.model(**tokens).last_hidden_state
        if self.by_first:
            return _joined(states[:, 0])
        return _joined((states * tokens["attention_mask"][..., None]).sum(dim=1))

    def images(self, images: list[Any]) -> Any:
        pixels = self.prepare(images=images, return_tensors="pt")
        if self.tower:
            return _joined(self.tower(**pixels).pooler_output)
        states = self.model(**pixels).last_hidden_state
        if states.ndim == 4:  # a convolutional network's channels, by place
            return _joined(states.mean(dim=(2, 3)))
        return _joined(states[:, 0], states[:, 1:].mean(dim=1))

    def sounds(self, recordings: list[np.ndarray]) -> Any:
        import torch
        from scipy.signal import resample_poly

        from harness.features.media.sound import RATE

        rate, rows = self.prepare.sampling_rate, []
        for recording in recordings:
            samples = resample_poly(recording, rate, RATE)
            samples = np.pad(samples, (0, max(0, int(SHORTEST_SECONDS * rate) - len(samples))))
            windows = np.array_split(samples, -(-len(samples) // (WINDOW_SECONDS * rate)))
            rows.append(torch.cat([self._window(window, rate) for window in windows]).mean(dim=0))
        return torch.stack(rows)

    def _window(self, samples: np.ndarray, rate: int) -> Any:
        """Pool the middle layer beside the last, which has lost much that is not words."""
        is_whisper = self.model.config.model_type == "whisper"
        length = max(len(samples), WHISPER_SECONDS * rate)
        options = {"padding": "max_length", "max_length": length} if is_whisper else {}
        inputs = self.prepare(samples, sampling_rate=rate, return_tensors="pt", **options)
        if self.tower:
            return _joined(self.tower(**inputs).pooler_output)
        if is_whisper:
            heard = len(samples) * WHISPER_STEPS // rate + 1
            padded = _whisper_layers(self.model, inputs["input_features"])
            layers = [layer[:, :heard] for layer in padded]
        else:
            layers = self.model(**inputs, output_hidden_states=True).hidden_states
        return _joined(layers[len(layers) // 2].mean(dim=1), layers[-1].mean(dim=1))


def _whisper_layers(encoder: Any, mels: Any) -> list[Any]:
    """Run Whisper's encoder on a clip of any length. Its own `forward` insists on 30 s."""
    from torch.nn.functional import gelu

    states = gelu(encoder.conv2(gelu(encoder.conv1(mels)))).transpose(1, 2)
    layers = [states + encoder.embed_positions.weight[: states.shape[1]]]
    for layer in encoder.layers:
        layers.append(layer(layers[-1], None))
    return [*layers[:-1], encoder.layer_norm(layers[-1])]


def _joined(*parts: Any) -> Any:
    """Put matrices side by side, each with rows of length 1."""
    import torch

    return torch.cat([torch.nn.functional.normalize(part) for part in parts], dim=1)


@lru_cache(maxsize=3)
def _network(kind: str, name: str, revision: str) -> Network:
    """Load a model, from the hub only if this machine lacks some of it."""
    from transformers.utils import logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    if Path(name).is_absolute():
        if _folder_digest(Path(name)) != revision:
            raise ValueError("that folder is gone or has changed since the study. Restore it")
        return Network(kind, name, revision, offline=True)
    try:
        return Network(kind, name, revision, offline=True)
    except Exception:  # libraries have many ways to say that a file is not there
        return Network(kind, name, revision, offline=False)


@contextmanager
def _explaining(kind: str, model: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        reason = " ".join(str(error).split())[:300].rstrip(".")
        if "trust_remote_code" in str(error):
            reason = "it needs code of its own, which harness never runs"
        raise ConfigError(f"encoder.{kind}: '{model}' cannot encode {kind}: {reason}.") from error


def _folder_digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted([*folder.glob("*"), *folder.glob("1_Pooling/*")]):
        if path.suffix in MODEL_FILES and path.is_file():
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:40]


def _require_libraries(who: str) -> None:
    if not (find_spec("torch") and find_spec("transformers")):
        raise ConfigError(
            f"{who} needs the extra 'pretrained'. Install it with: pip install torch transformers "
            "(or, in harness's folder, pip install '.[pretrained]')"
        )
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ["USE_HUB_KERNELS"] = "NO"  # these are code from the hub
