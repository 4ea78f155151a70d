"""The random choices that every family of operators makes."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from weft_tools import Array
from weft_tools.builder import Graph, Options
from weft_tools.cases import Tolerance
from weft_tools.values import Quantization, Value, encode

T = TypeVar("T")
Format = tuple[str, Quantization | None]
QUANTIZED = ("int8", "uint8", "int16")


class Draw:
    """Builds a model of one operator. `kind` is its element type, or "hybrid" for dynamic range."""

    def __init__(self, name: str, kind: str, rng: np.random.Generator) -> None:
        self.name, self.kind, self.rng = name, kind, rng
        self.dtype = "float32" if kind == "hybrid" else kind
        self.quantized = kind in QUANTIZED
        self.graph = Graph()
        self.inputs: list[Array] = []
        self.runs = 1
        self.tolerance = Tolerance()
        self.usual = self.format(-4, 4)

    def integer(self, low: int, high: int) -> int:
        return int(self.rng.integers(low, high, endpoint=True))

    def chance(self, probability: float = 0.5) -> bool:
        return bool(self.rng.random() < probability)

    def pick(self, *choices: T) -> T:
        return choices[self.integer(0, len(choices) - 1)]

    def shape(self, min_rank: int = 0, max_rank: int = 5, empty: bool = True) -> list[int]:
        shape = [self.integer(1, 4) for _ in range(self.integer(min_rank, max_rank))]
        if shape and self.chance(0.3):
            shape[self.integer(0, len(shape) - 1)] = self.integer(5, 37)  # Past a vector's end.
        if shape and empty and self.chance(0.06):
            shape[self.integer(0, len(shape) - 1)] = 0
        return shape

    def broadcastable(self, shape: list[int]) -> list[int]:
        if self.chance():
            return shape
        return [self.pick(size, size, 1) for size in shape[self.integer(0, len(shape)) :]]

    def axis(self, rank: int) -> int:
        return self.integer(-rank, rank - 1)

    def activation(self) -> str:
        return self.pick("NONE", "NONE", "RELU", "RELU6", "RELU_N1_TO_1")

    def format(self, low: float, high: float, dtype: str | None = None) -> Format:
        """A way to store values that covers the range, if the type is a quantised one."""
        dtype = dtype or self.dtype
        slack = self.rng.uniform(1, 1.5)
        if dtype == "int16":
            return dtype, Quantization(slack * max(-low, high) / 32767)
        if dtype in QUANTIZED:
            scale = slack * (high - min(low, 0)) / 255
            return dtype, Quantization(scale, np.iinfo(dtype).min + round(-min(low, 0) / scale))
        return dtype, None

    def values(self, shape: Sequence[int], low: float = -4, high: float = 4) -> Array:
        real = self.rng.uniform(low, high, shape)
        # Halves make ties, zeros and equal pairs likely.
        return np.clip(np.round(2 * real) / 2, low, high) if self.chance(0.3) else real

    def data(
        self, shape: Sequence[int], form: Format | None = None, low: float = -4, high: float = 4
    ) -> int:
        form = form or self.usual
        real = self.values(shape, low, high)
        return self.operand(encode(real > 0 if form[0] == "bool" else real, *form))

    def indices(self, values: ArrayLike, dtype: str = "int32") -> int:
        return self.operand(Value(np.array(values, dtype)), constant=0.7)

    def index_type(self) -> str:
        return self.pick("int32", "int32", "int64")

    def operand(self, value: Value, constant: float = 0.4) -> int:
        """A constant by that chance. The first operand is an input, and so is an empty one."""
        if self.inputs and value.data.size and self.chance(constant):
            return self.graph.constant(value)
        self.inputs.append(value.data)
        return self.graph.input(value.data.shape, value.data.dtype, value.quantization)

    def emit(
        self,
        operands: Sequence[int],
        table: Options = None,
        result: Format | None = None,
        count: int = 1,
        steps: int = 1,
        shape: Sequence[int] = (),
    ) -> None:
        """Adds the operator. A quantised result may be off by `steps`."""
        dtype, quantization = result or self.usual
        self.graph.outputs += [self.graph.tensor(shape, dtype, quantization) for _ in range(count)]
        self.graph.operator(self.name, operands, self.graph.outputs, table)
        if quantization:
            self.tolerance = Tolerance(quantized_atol=steps)


# Operators, how to draw them, and their kinds.
Family = list[tuple[str, Callable[[Draw], None], str]]

FLOAT = "float32 "
INTEGERS = "int32 int64 "
BYTES = "int8 uint8 "
ALL_QUANTIZED = BYTES + "int16 "
NUMBERS = FLOAT + INTEGERS + ALL_QUANTIZED
ANY = NUMBERS + "bool "
