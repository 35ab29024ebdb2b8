"""The kinds of column. To add one, write a `Column`, list it here and give it a stored name."""

from typing import get_args

from harness.features.columns.category import Category
from harness.features.columns.date import Date
from harness.features.columns.files import Audio, Image
from harness.features.columns.numeric import Numeric
from harness.features.columns.text import Text
from harness.features.columns.time import Time

# In the order in which they are tried. Anything can be a category.
AnyColumn = Image | Audio | Date | Numeric | Time | Text | Category
KINDS: dict[str, type[AnyColumn]] = {kind.kind: kind for kind in get_args(AnyColumn)}
