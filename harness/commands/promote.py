"""Promoting a version, where the registry's side is joined to the gate."""

from functools import partial

import pandas as pd

from harness.settings.prediction import PromoteSettings
from harness.study.promotion import promotion_gate
from harness.tracking.promotion import Promotion, promote_if


def promote(
    reference: str, settings: PromoteSettings, frame: pd.DataFrame | None = None
) -> Promotion:
    """Make a version the champion, if it is better on rows that neither trained on.

    Args:
        reference: NAME/version, NAME@alias, or NAME for its challenger.
        settings: Where the store is, and the command's keys.
        frame: Fresh rows, in place of `data.path`.
    """
    return promote_if(reference, settings, partial(promotion_gate, settings, frame=frame))
