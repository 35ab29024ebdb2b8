"""Promoting a version: the registry's side of it, joined to the gate."""

from functools import partial

from harness.settings.promotion import PromoteSettings
from harness.study.promotion import promotion_gate
from harness.tracking.promotion import Promotion, promote_if


def promote(reference: str, settings: PromoteSettings) -> Promotion:
    """Make a version the champion, if it is better on rows that neither trained on.

    Args:
        reference: NAME/version, NAME@alias, or NAME for its challenger.
        settings: Where the store is, and the command's keys.
    """
    return promote_if(reference, settings, partial(promotion_gate, settings))
