"""What a recurrent layer is made of, and seeded weights for it."""

from dataclasses import MISSING, dataclass, fields

import numpy as np

from weft_tools import Array
from weft_tools.values import Quantization, Value, encode, scale_of, symmetric

# One direction's weights, by a letter for the role and one for the gate, as in "Wf". The roles are
# W input, A auxiliary input, R recurrent, P peephole, L layer norm, b bias and d the GRU's
# recurrent bias. "Wp" and "bp" are the projection's.
Cell = dict[str, Value]

GATES = {"lstm": "ifgo", "gru": "zrn", "rnn": "h"}

# The quantisation of the input x, the output h and the cell state c, in full-integer layers.
INTEGER_FORMS = {
    "full8": {
        "x": ("int8", Quantization(1 / 120, 5)),
        "h": ("int8", Quantization(1 / 124, -3)),
        "c": ("int16", Quantization(2**-11)),
    },
    "full16": {
        "x": ("int16", Quantization(1 / 32000)),
        "h": ("int16", Quantization(2**-15)),
        "c": ("int16", Quantization(2**-11)),
    },
}


@dataclass(frozen=True)
class Layer:
    cell: str  # lstm, gru or rnn
    weights: str  # f32, f16, i8 (dynamic range), full8 or full16
    input: int
    units: int
    steps: int
    batch: int
    unidirectional: bool = False
    single_step: bool = False  # The operators LSTM and RNN, which have no time axis.
    batch_major: bool = False
    unmerged: bool = False
    backward_units: int = 0  # Zero: as many as forward.
    activation: str = "TANH"
    cifg: bool = False
    peepholes: bool = False
    layer_norm: bool = False
    diagonal: bool = False
    projection: int = 0
    projection_bias: bool = False
    cell_clip: float = 0
    projection_clip: float = 0
    aux: int = 0  # The auxiliary input's width.
    parallel: bool = False  # The backward cell reads the auxiliary input in place of the input.
    asymmetric: bool = False

    def __str__(self) -> str:
        name = f"{self.cell}-{self.weights}-i{self.input}-h{self.units}-t{self.steps}-b{self.batch}"
        features = (k if v is True else f"{k}={v}" for k, v in self.features.items())
        return " ".join([name, *features])

    @property
    def features(self) -> dict[str, object]:
        """The optional fields that are set."""
        values = ((field, getattr(self, field.name)) for field in fields(self))
        return {field.name: v for field, v in values if field.default not in (MISSING, v)}

    @property
    def direction_units(self) -> list[int]:
        if self.unidirectional or self.single_step:
            return [self.units]
        return [self.units, self.backward_units or self.units]

    @property
    def integer(self) -> bool:
        return self.weights in INTEGER_FORMS

    def format(self, role: str) -> tuple[str, Quantization | None]:
        """How x, h or c is stored."""
        return INTEGER_FORMS[self.weights][role] if self.integer else ("float32", None)

    def shape(self, width: int) -> tuple[int, ...]:
        if self.single_step:
            return self.batch, width
        if self.batch_major:
            return self.batch, self.steps, width
        return self.steps, self.batch, width


def draw_inputs(layer: Layer, rng: np.random.Generator) -> list[Value]:
    shapes = [layer.shape(width) for width in (layer.input, layer.aux) if width]
    return [encode(rng.uniform(-1, 1, shape), *layer.format("x")) for shape in shapes]


def draw_cells(layer: Layer, rng: np.random.Generator, gain: float = 1) -> list[Cell]:
    """`gain` scales the input weights, to drive the gates and the clips harder."""
    cells = []
    for backward, units in enumerate(layer.direction_units):
        width = layer.aux if backward and layer.parallel else layer.input
        output = layer.projection or units
        real: dict[str, Array] = {}
        for gate in GATES[layer.cell][layer.cifg :]:
            for role, wanted, limit, shape in (
                ("W", True, gain * width**-0.5, (units, width)),
                ("R", True, output**-0.5, (units,) if layer.diagonal else (units, output)),
                ("A", layer.aux and not layer.parallel, width**-0.5, (units, layer.aux)),
                ("P", layer.peepholes and gate != "g", 0.5, (units,)),
                ("L", layer.layer_norm, 0.6, (units,)),
                ("b", True, 0.1 * gain, (units,)),
                ("d", layer.cell == "gru", 0.1, (units,)),
            ):
                if wanted:
                    real[role + gate] = rng.uniform(-limit, limit, shape)
        if layer.projection:
            real["Wp"] = rng.uniform(-1, 1, (output, units)) * gain * units**-0.5
        if layer.projection_bias:
            real["bp"] = rng.uniform(-0.1, 0.1, output)
        cells.append(_store_integer(layer, real) if layer.integer else _store(layer, real))
    return cells


def _store(layer: Layer, real: dict[str, Array]) -> Cell:
    def store(role: str, values: Array) -> Value:
        if layer.weights == "i8" and (values.ndim == 2 or role == "P"):
            # The converter gives a loop's matrices a scale per row, and a fused layer's only one.
            return symmetric(values, axis=0 if layer.cell == "gru" else None)
        return encode(values, "float16" if layer.weights == "f16" else "float32")

    return {name: store(name[0], values) for name, values in real.items()}


def _store_integer(layer: Layer, real: dict[str, Array]) -> Cell:
    cell = {
        name: symmetric(values, "int8" if values.ndim == 2 else "int16")
        for name, values in real.items()
        if name[0] != "b"
    }
    form = INTEGER_FORMS[layer.weights]
    for gate in (name[1] for name in real if name[0] == "b"):
        if "L" + gate in cell:
            scale = scale_of(cell["L" + gate]) / 1024
        else:
            scale = scale_of(cell["W" + gate]) * form["h" if gate == "p" else "x"][1].scale
        dtype = "int32" if layer.weights == "full8" else "int64"
        cell["b" + gate] = encode(real["b" + gate], dtype, Quantization(scale))
    return cell
