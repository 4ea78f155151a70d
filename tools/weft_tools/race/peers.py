"""What the peers that do not read .tflite files have in common."""

import numpy as np

from weft_tools import Array
from weft_tools.recurrent.layer import Cell, Layer


def require(layer: Layer, features: set[str], weights: set[str]) -> None:
    """Raises unless the layer has only these."""
    if lacking := (layer.features.keys() - features) | ({layer.weights} - weights):
        raise NotImplementedError(f"lacks {', '.join(sorted(lacking))}")


def stacked(cells: list[Cell], role: str, gates: str) -> Array:
    """Real weights, indexed by direction, then gate."""
    return np.array([[cell[role + gate].real for gate in gates] for cell in cells], np.float32)
