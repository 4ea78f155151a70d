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


def read_seconds(size: int) -> float:
    """One pass over so many bytes, in whichever cache holds them."""
    return size / probe("read_bytes_per_second", ctypes.c_int64(size))


def least_seconds(layer: Layer, threads: int) -> float | None:
    """By arithmetic, or by reading the weights, whichever takes longer.

    All weights are read once, and the recurrent ones again at each further step. The gates'
    functions count as free, so small layers cannot come near it. An engine that finds part of the
    weights in a faster cache than their whole fits in can beat it.
    """
    width = {"f32": 4, "f16": 2}.get(layer.weights, 1)
    rate = peak("int8" if width == 1 else "float")
    if not rate:
        return None
    directions = len(layer.direction_units)
    inputs, recurrent = (count * width for count in weight_counts(layer))
    reads = read_seconds((inputs + recurrent) * directions)
    reads += read_seconds(recurrent) * (layer.steps - 1) * directions
    return max(products(layer) / rate, reads) / threads
