"""Make a model @champion, if it is better on rows that neither trained on.

  python -m harness promote titanic_rf                  its @challenger against its @champion
  python -m harness promote titanic_xgb to=titanic_rf   across names; also NAME/3 or NAME@alias

  margin=0.01        the gain's whole 95% interval must be above this (0; may be negative)
  data.path=new.csv  decide on fresh labelled rows instead of on the holdout
  fresh=true         vouch for those rows, where a version's training rows cannot be known
  metric=f1          by default the champion's
  force=true         promote whatever the evidence; this is recorded

A refusal says why, and exits with status 3. `rollback NAME` undoes a promotion.
"""

from harness.cli.arguments import Arguments
from harness.settings.prediction import PromoteSettings

REFUSED = 3


def main(arguments: Arguments) -> int:
    """Run the command with these `arguments`, and return its exit status."""
    name = arguments.one_name("Name one model: python -m harness promote NAME [to=OTHER]")
    settings = arguments.settings(PromoteSettings)
    from harness.commands.promote import promote

    promotion = promote(name, settings)
    arguments.show(promotion, promotion.reason)
    return 0 if promotion.promoted else REFUSED
