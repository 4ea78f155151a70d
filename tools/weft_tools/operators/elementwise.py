"""Operators that treat each element, or each row, by itself."""

from functools import partial

import numpy as np

from weft_tools.builder import options, type_code
from weft_tools.operators.draw import (
    ALL_QUANTIZED,
    ANY,
    BYTES,
    FLOAT,
    INTEGERS,
    NUMBERS,
    QUANTIZED,
    Draw,
    Family,
    Format,
)
from weft_tools.values import Quantization, encode

BOOL: Format = "bool", None

# LiteRT interpolates 16-bit functions in a table of 512 entries, and so errs by more than a step.
TABLE_STEPS = 8


def unary(d: Draw, low: float = -4, high: float = 4, to: tuple[float, float] = (-4, 4)) -> None:
    tables = {
        "GELU": options("Gelu", approximate=d.chance()),
        "LEAKY_RELU": options("LeakyRelu", alpha=d.rng.uniform(0.01, 1.5)),
    }
    x = d.data(d.shape(), d.format(low, high), low, high)
    steps = TABLE_STEPS if (d.name, d.kind) == ("EXP", "int16") else 1
    d.emit([x], tables.get(d.name), d.format(*to), steps=steps)


def squashing(d: Draw) -> None:
    """The format fixes the quantisation of these results."""
    scale, int8_zero = {"TANH": (2**-7, 0), "LOG_SOFTMAX": (2**-4, 127)}.get(d.name, (2**-8, -128))
    quantization = {
        "int8": Quantization(scale, int8_zero),
        "uint8": Quantization(scale, int8_zero + 128),
        "int16": Quantization(2**-15),
    }.get(d.kind)
    table = options("Softmax", beta=d.pick(1.0, 0.5, 2.0)) if d.name == "SOFTMAX" else None
    shape = d.shape(1, empty=False) if "SOFTMAX" in d.name else d.shape()
    steps = TABLE_STEPS if d.kind == "int16" else 1
    if (d.name, d.kind) == ("SOFTMAX", "int16"):
        steps += 2 * shape[-1]  # Its table ends at exp(-10), so each term of the sum may be 2 off.
    d.emit([d.data(shape)], table, (d.dtype, quantization), steps=steps)


def _pair(d: Draw) -> tuple[list[int], list[int]]:
    shape = d.shape()
    return d.broadcastable(shape), d.broadcastable(shape)


def arithmetic(d: Draw) -> None:
    operands = [d.data(shape, d.format(-4, 4)) for shape in _pair(d)]
    tables = {
        "ADD": options("Add", d.activation(), potScaleInt16=False),
        "SUB": options("Sub", d.activation(), potScaleInt16=False),
        "MUL": options("Mul", d.activation()),
    }
    d.emit(operands, tables.get(d.name), d.format(-12, 12))


def division(d: Draw) -> None:
    left, right = _pair(d)
    x = d.data(left, None, -20, 20)
    divisor = d.values(right, 1, 5) * d.rng.choice([-1, 1], right)
    table = options("Div", d.activation()) if d.name == "DIV" else None
    d.emit([x, d.operand(encode(divisor, d.dtype))], table)


def power(d: Draw) -> None:
    left, right = _pair(d)
    base, exponent = (0.1, -3) if d.kind == "float32" else (-4, 0)
    d.emit([d.data(left, low=base), d.data(right, low=exponent)])


def binary(d: Draw, result: Format | None = None) -> None:
    d.emit([d.data(shape) for shape in _pair(d)], result=result)


def prelu(d: Draw) -> None:
    shape = d.shape(1, 4, empty=False)
    x = d.data(shape)
    d.emit([x, d.data(d.broadcastable(shape), d.format(-1, 1), -1, 1)], result=d.format(-4, 4))


def add_n(d: Draw) -> None:
    shape = d.shape()
    d.emit([d.data(shape) for _ in range(d.integer(2, 5))])


def select(d: Draw) -> None:
    shape = d.shape()
    if d.name == "SELECT":
        shapes = [d.pick(shape, shape, shape[:1], []), shape, shape]
    else:
        shapes = [d.broadcastable(shape) for _ in range(3)]
    # Where every operand has one element, LiteRT keeps whatever shape the output is declared with.
    declared = np.broadcast_shapes(*shapes) if d.name == "SELECT_V2" else shape
    d.emit([d.data(shapes[0], BOOL), d.data(shapes[1]), d.data(shapes[2])], shape=declared)


def cast(d: Draw) -> None:
    target = d.pick(*ANY.split())
    low = 0 if "uint8" in (d.kind, target) else -100  # Out of range, a cast is undefined.
    table = options("Cast", inDataType=type_code(d.kind), outDataType=type_code(target))
    x = d.data(d.shape(), (d.kind, None), low, d.pick(2, 100))
    d.emit([x], d.pick(table, None), (target, None))


def quantize(d: Draw) -> None:
    targets = {"uint8": QUANTIZED[:2], "int16": ("int8", "int16")}.get(d.kind, QUANTIZED)
    d.emit([d.data(d.shape())], result=d.format(-3, 3, d.pick(*targets)))


def dequantize(d: Draw) -> None:
    d.emit([d.data(d.shape())], result=("float32", None))


comparison = partial(binary, result=BOOL)

FAMILY: Family = [
    ("CEIL COS FLOOR ROUND SIN SQUARE", unary, FLOAT),
    ("ABS", unary, FLOAT + "int32 int8 int16"),
    ("ELU", unary, FLOAT + "int8"),
    ("EXP", partial(unary, high=2, to=(0, 8)), FLOAT + "int8 int16"),
    ("GELU HARD_SWISH RELU6 RELU_0_TO_1 RELU_N1_TO_1", unary, FLOAT + BYTES),
    ("LEAKY_RELU RELU", unary, FLOAT + ALL_QUANTIZED),
    ("LOG RSQRT", partial(unary, low=0.2), FLOAT + "int8"),
    ("SQRT", partial(unary, low=0), FLOAT),
    ("NEG ZEROS_LIKE", unary, FLOAT + INTEGERS),
    ("SIGN", unary, FLOAT + "int32"),
    ("LOGICAL_NOT", unary, "bool"),
    ("LOGISTIC TANH SOFTMAX", squashing, FLOAT + ALL_QUANTIZED),
    ("LOG_SOFTMAX", squashing, FLOAT + BYTES),
    ("ADD MUL SUB", arithmetic, NUMBERS),
    ("SQUARED_DIFFERENCE", arithmetic, FLOAT + "int32 int8"),
    ("DIV FLOOR_DIV", division, FLOAT + "int32"),
    ("FLOOR_MOD", division, FLOAT + INTEGERS),
    ("POW", power, FLOAT + "int32"),
    ("MAXIMUM MINIMUM", binary, NUMBERS),
    ("LOGICAL_AND LOGICAL_OR", binary, "bool"),
    ("EQUAL NOT_EQUAL", comparison, FLOAT + INTEGERS + BYTES + "bool"),
    ("GREATER GREATER_EQUAL LESS LESS_EQUAL", comparison, FLOAT + INTEGERS + BYTES),
    ("PRELU", prelu, FLOAT + BYTES),
    ("ADD_N", add_n, FLOAT + "int32"),
    ("SELECT SELECT_V2", select, ANY),
    ("CAST", cast, ANY),
    ("QUANTIZE", quantize, FLOAT + ALL_QUANTIZED),
    ("DEQUANTIZE", dequantize, ALL_QUANTIZED + "float16"),
]
