"""The `encoder.*` keys."""

from harness.settings.base import Settings


class EncoderSettings(Settings):
    """The pretrained model for each kind of column: a name on the Hugging Face hub, or a folder."""

    text: str | None = None
    image: str | None = None
    audio: str | None = None
