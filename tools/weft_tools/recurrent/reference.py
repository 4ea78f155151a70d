"""What the recurrent layers compute, in float64."""

from collections.abc import Callable

import numpy as np

from weft_tools import Array
from weft_tools.recurrent.layer import Cell, Layer
from weft_tools.values import Value, encode

ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "NONE": lambda v: v,
    "RELU": lambda v: np.maximum(v, 0),
    "RELU_N1_TO_1": lambda v: np.clip(v, -1, 1),
    "RELU6": lambda v: np.clip(v, 0, 6),
    "TANH": np.tanh,
    "SIGN_BIT": lambda v: np.signbit(v).astype(np.float64),
}


def sigmoid(v: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(v / 2)


def _clip(v: Array, limit: float) -> Array:
    return np.clip(v, -limit, limit) if limit else v


class _Direction:
    def __init__(self, layer: Layer, cell: Cell, units: int) -> None:
        self.layer = layer
        self.activation = ACTIVATIONS[layer.activation]
        self.w = {name: value.real for name, value in cell.items()}
        self.h: Array = np.zeros((layer.batch, layer.projection or units))
        self.c: Array = np.zeros((layer.batch, units))

    def step(self, x: Array, aux: Array) -> Array:
        cell = {"rnn": self._rnn, "gru": self._gru, "lstm": self._lstm}[self.layer.cell]
        self.h = cell(x, aux)
        return self.h

    def _rnn(self, x: Array, aux: Array) -> Array:
        return self.activation(self._gate("h", x, aux))

    def _gru(self, x: Array, aux: Array) -> Array:
        w = self.w
        z, r = (sigmoid(self._gate(gate, x, aux) + w["d" + gate]) for gate in "zr")
        n = np.tanh(x @ w["Wn"].T + w["bn"] + r * (self.h @ w["Rn"].T + w["dn"]))
        return z * self.h + (1 - z) * n

    def _lstm(self, x: Array, aux: Array) -> Array:
        layer = self.layer
        f = sigmoid(self._gate("f", x, aux))
        i = 1 - f if layer.cifg else sigmoid(self._gate("i", x, aux))
        g = self.activation(self._gate("g", x, aux))
        self.c = self._stored("c", _clip(f * self.c + i * g, layer.cell_clip))
        m = self._stored("h", sigmoid(self._gate("o", x, aux)) * self.activation(self.c))
        if not layer.projection:
            return m
        h = m @ self.w["Wp"].T + self.w.get("bp", 0)
        return self._stored("h", _clip(h, layer.projection_clip))

    def _gate(self, gate: str, x: Array, aux: Array) -> Array:
        w = {name[0]: values for name, values in self.w.items() if name[1] == gate}
        z = x @ w["W"].T + (self.h * w["R"] if self.layer.diagonal else self.h @ w["R"].T)
        if "A" in w:
            z += aux @ w["A"].T
        if "P" in w:
            z += self.c * w["P"]
        if "L" in w:
            z = w["L"] * (z - z.mean(1, keepdims=True)) / np.sqrt(z.var(1, keepdims=True) + 1e-8)
        return z + w["b"]

    def _stored(self, role: str, v: Array) -> Array:
        return encode(v, *self.layer.format(role)).real if self.layer.integer else v


class Reference:
    """A layer whose state carries from one run to the next."""

    def __init__(self, layer: Layer, cells: list[Cell]) -> None:
        self._layer = layer
        pairs = zip(cells, layer.direction_units, strict=True)
        self._directions = [_Direction(layer, cell, units) for cell, units in pairs]

    def run(self, inputs: list[Value]) -> list[Array]:
        layer = self._layer
        time_axis = int(layer.batch_major)
        real = [x.real[None] if layer.single_step else x.real for x in inputs]
        x, aux = (real[i].swapaxes(0, time_axis) for i in (0, -1))
        outputs = []
        for backward, direction in enumerate(self._directions):
            source = aux if backward and layer.parallel else x
            order = slice(None, None, -1 if backward else 1)
            steps = [direction.step(*at) for at in zip(source[order], aux[order], strict=True)]
            outputs.append(steps[0] if layer.single_step else np.stack(steps[order], time_axis))
        if not layer.unmerged:
            outputs = [np.concatenate(outputs, -1)]
        return [encode(y, *layer.format("h")).data for y in outputs]


def basic_lstm(x: Array, h: Array, weights: Array, bias: Array, c: Array) -> tuple[Array, Array]:
    """The new h and c of an LSTM whose kernel_type is BASIC."""
    i, g, f, o = np.split(np.concatenate([x, h], 1) @ weights.T + bias, 4, axis=1)
    c = sigmoid(f) * c + sigmoid(i) * np.tanh(g)
    return sigmoid(o) * np.tanh(c), c
