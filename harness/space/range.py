"""A range of numbers, as written in a config: `3..12`, `1e-2..1e3@log`, `1..23@2`."""

import math
import re
from dataclasses import dataclass

from harness.errors import ConfigError

NUMBER = r"[-+]?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?"
RANGE = re.compile(rf"({NUMBER})\s*\.\.(?!\.)\s*({NUMBER})\s*(?:@(log|[1-9]\d*))?")
MEANT_AS_RANGE = re.compile(rf"{NUMBER}\s*\.\.|\.\.\s*{NUMBER}$")


@dataclass(frozen=True)
class Range:
    low: float
    high: float
    integer: bool
    log: bool = False
    step: int = 1

    @classmethod
    def parse(cls, text: str, key: str) -> "Range | None":
        """Parse a range, or return None for ordinary text.

        Args:
            text: A value from a config, such as `3..12`.
            key: The setting, for error messages.
        """
        if not MEANT_AS_RANGE.match(text.strip()):
            return None
        match = RANGE.fullmatch(text.strip())
        if not match:
            raise ConfigError(
                f"{key}: '{text}' is not a range. Write 3..12 for integers, 0.1..1.0 for "
                "floats, 1e-2..1e3@log for a log scale, or 1..23@2 for every second integer."
            )
        *ends, suffix = match.groups()
        integer = all(end.lstrip("+-").isdigit() for end in ends)
        low, high = map(int if integer else float, ends)
        step = int(suffix) if suffix and suffix != "log" else 1
        if low > high:
            raise ConfigError(f"{key}: '{text}' runs backwards. Write {ends[1]}..{ends[0]}.")
        if not math.isfinite(high - low):
            raise ConfigError(f"{key}: '{text}' is too wide for a float. Narrow it.")
        if suffix == "log" and low <= 0:
            raise ConfigError(f"{key}: '{text}' is on a log scale, so it must start above 0.")
        if step > 1 and not integer:
            raise ConfigError(f"{key}: '{text}' has a step, so its ends must be integers.")
        if integer:
            high -= (high - low) % step  # down to the last value that the step reaches
        return cls(low, high, integer, suffix == "log", step)

    def count(self, resolution: int | None = None) -> float:
        """Count the values that `points` gives at this `resolution`."""
        if resolution is not None:
            return len(self.points(resolution))
        if self.integer or self.low == self.high:
            return (self.high - self.low) // self.step + 1
        return math.inf

    def points(self, resolution: int | None = None) -> list[float]:
        """List `resolution` evenly spread values, both ends among them, or else all values."""
        size = self.count()
        if resolution is None or resolution >= size:
            return [self.low + index * self.step for index in range(int(size))]
        return sorted({self.at(index / (resolution - 1)) for index in range(resolution)})

    def at(self, share: float) -> float:
        """Return the value that lies `share` of the way along the range."""
        if self.log:
            value = self.low * (self.high / self.low) ** share
        else:
            value = self.low + (self.high - self.low) * share
        if self.integer:
            return self.low + round((value - self.low) / self.step) * self.step
        return min(max(float(f"{value:.12g}"), self.low), self.high)

    def __contains__(self, value: object) -> bool:
        if not isinstance(value, int | float) or not self.low <= value <= self.high:
            return False
        return not self.integer or (value - self.low) % self.step == 0
