"""Measured values, and the medians that turn rounds into them."""

import statistics
from collections import defaultdict
from dataclasses import dataclass

MIB = 2**20


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str
    at_most: float | None = None

    @property
    def met(self):
        return None if self.at_most is None else self.value <= self.at_most


class Samples:
    """`samples[name]` is the median of what was added under that name."""

    def __init__(self):
        self._values = defaultdict(list)

    def add(self, **values):
        for name, value in values.items():
            self._values[name].append(value)

    def __getitem__(self, name):
        return statistics.median(self._values[name])

    def worst(self, name):
        return max(self._values[name])

    def p99(self, name):
        return statistics.quantiles(self._values[name], n=100)[98]
