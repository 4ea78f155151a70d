"""The least time in which this machine could run a layer."""

import ctypes
from functools import cache

from weft_tools.race import setup
from weft_tools.recurrent.layer import GATES, Layer


def probe(name: str, *arguments: object) -> float:
    function = ctypes.CDLL(str(setup.probe()))[name]
    function.restype = ctypes.c_double
    return function(*arguments)


@cache
def peak(arithmetic: str) -> float:
    """Products per second, of "float" or "int8"."""
    return probe(f"{arithmetic}_products_per_second")


def weight_counts(layer: Layer) -> tuple[int, int]:
    """One direction's matrix elements: those that see the input, and those that see the state."""
    rows = (len(GATES[layer.cell]) - layer.cifg) * layer.units
    recurrent = rows * (layer.projection or layer.units) + layer.projection * layer.units
    return rows * (layer.input + layer.aux), recurrent


def products(layer: Layer) -> int:
    return sum(weight_counts(layer)) * len(layer.direction_units) * layer.steps * layer.batch


def least_seconds(layer: Layer, threads: int) -> float | None:
    """By arithmetic, or by reading the recurrent weights at each step, whichever takes longer.

    The gates' functions count as free, so small layers cannot come near it. An engine that finds
    part of the weights in a faster cache than their whole fits in can beat it.
    """
    width = {"f32": 4, "f16": 2}.get(layer.weights, 1)
    rate = peak("int8" if width == 1 else "float")
    if not rate:
        return None
    size = weight_counts(layer)[1] * width
    reads = size * layer.steps * len(layer.direction_units)
    bandwidth = probe("read_bytes_per_second", ctypes.c_int64(size))
    return max(products(layer) / rate, reads / bandwidth) / threads
