"""Matrix products, convolutions and pooling."""

import math

import numpy as np

from weft_tools.builder import ABSENT, options
from weft_tools.cases import Tolerance
from weft_tools.operators.draw import ALL_QUANTIZED, FLOAT, Draw, Family
from weft_tools.values import Quantization, Value, encode, scale_of, symmetric

SAME, VALID = 0, 1


def _weights(d: Draw, shape: list[int], depth: int, axis: int | None) -> Value:
    """Each result sums `depth` products. With an `axis`, there may be a scale for each channel."""
    limit = depth**-0.5
    real = d.rng.uniform(-limit, limit, shape)
    if d.kind == "float32":
        return encode(real, "float32")
    if d.kind == "uint8":
        return encode(real, *d.format(-limit, limit))
    if d.kind == "hybrid":
        # LiteRT rounds each activation, by at most 4 / 254, and weft may round it the other way.
        # The errors are independent: this is six standard deviations of their weighted sum.
        d.tolerance = Tolerance(atol=6 * (4 / 254) * math.sqrt(2) / 3)
    return symmetric(real, axis=axis)


def _parameters(
    d: Draw, shape: list[int], channels: int = 0, optional_bias: bool = True
) -> list[int]:
    """The weights, whose output channels lie along the axis `channels`, and the bias."""
    # LiteRT's dynamic-range depthwise and transposed convolutions need a scale for each channel.
    per_channel = d.chance() or (d.kind == "hybrid" and d.name != "FULLY_CONNECTED")
    depth = math.prod(shape) // shape[channels]
    weights = _weights(d, shape, depth, channels if per_channel else None)
    constant = 0.8 if d.kind == "float32" else 1
    operands = [d.operand(weights, constant)]
    if optional_bias and d.chance(0.3):
        return operands
    real = d.rng.uniform(-1, 1, shape[channels])
    bias = encode(real, "float32")
    if quantization := d.usual[1]:
        dtype = "int64" if d.kind == "int16" else "int32"
        bias = encode(real, dtype, Quantization(quantization.scale * scale_of(weights)))
    return [*operands, d.operand(bias, constant)]


def fully_connected(d: Draw) -> None:
    shape = [*d.shape(0, 3, empty=False), d.integer(1, 70)]
    operands = [d.data(shape), *_parameters(d, [d.integer(1, 40), shape[-1]])]
    table = options(
        "FullyConnected",
        d.activation(),
        keepNumDims=d.chance(),
        asymmetricQuantizeInputs=d.chance(),
    )
    d.emit([*operands, ABSENT][:3], table, d.format(-5, 5))


def batch_matmul(d: Draw) -> None:
    # With dynamic range, LiteRT disagrees with its own float kernel beyond one batch axis.
    batch = [d.integer(1, 3) for _ in range(d.integer(0, 1 if d.kind == "hybrid" else 3))]
    rows, depth, columns = (d.integer(1, 20) for _ in range(3))
    adjoint_x, adjoint_y = d.chance(), d.chance()
    x = d.data(d.broadcastable(batch) + ([depth, rows] if adjoint_x else [rows, depth]))
    shape = d.broadcastable(batch) + ([columns, depth] if adjoint_y else [depth, columns])
    if d.kind == "hybrid":
        y = d.graph.constant(_weights(d, shape, depth, None))
    else:
        y = d.data(shape, d.format(-1, 1), -1, 1)
    table = options("BatchMatMul", adjX=adjoint_x, adjY=adjoint_y)
    d.emit([x, y], table, d.format(-12, 12))


def _window(d: Draw) -> tuple[int, int, dict[str, int]]:
    """The height, the width and the options that all windows have."""
    fields = {
        "padding": d.pick(SAME, VALID),
        "strideH": d.integer(1, 3),
        "strideW": d.integer(1, 3),
    }
    return d.integer(1, 3), d.integer(1, 4), fields


def _image(d: Draw, height: int, width: int, channels: int) -> int:
    """An input that is at least so large."""
    return d.data([d.integer(1, 2), height + d.integer(0, 5), width + d.integer(0, 5), channels])


def convolution(d: Draw) -> None:
    height, width, fields = _window(d)
    down, across, channels = d.pick(1, 1, 2), d.pick(1, 1, 2), d.integer(1, 9)
    fields |= {"dilationHFactor": down, "dilationWFactor": across}
    groups = d.pick(1, 1, 1, 2) if d.name == "CONV_2D" and d.kind != "hybrid" else 1
    x = _image(d, height * down, width * across, channels * groups)
    if d.name == "CONV_2D":
        shape = [groups * d.integer(1, 9), height, width, channels]
        parameters = _parameters(d, shape, optional_bias=False)
        table = options("Conv2D", d.activation(), **fields)
    else:
        multiplier = d.integer(1, 3)
        shape = [1, height, width, channels * multiplier]
        parameters = _parameters(d, shape, channels=3, optional_bias=False)
        table = options("DepthwiseConv2D", d.activation(), depthMultiplier=multiplier, **fields)
    d.emit([x, *parameters], table, d.format(-5, 5))


def transpose_convolution(d: Draw) -> None:
    height, width, fields = _window(d)
    batch, inward, outward = d.integer(1, 2), d.integer(1, 6), d.integer(1, 6)
    result = [height + d.integer(0, 6), width + d.integer(0, 6)]
    # The input is what the forward convolution would make of the result.
    spans = (1, 1) if fields["padding"] == SAME else (height, width)
    strides = fields["strideH"], fields["strideW"]
    x = d.data([batch, *((np.array(result) - spans) // strides + 1).tolist(), inward])
    weights, *bias = _parameters(d, [outward, height, width, inward])
    operands = [d.indices([batch, *result, outward]), weights, x, *bias]
    d.emit(operands, options("TransposeConv", d.activation(), **fields), d.format(-5, 5))


def pool(d: Draw) -> None:
    height, width, fields = _window(d)
    table = options("Pool2D", d.activation(), filterHeight=height, filterWidth=width, **fields)
    d.emit([_image(d, height, width, d.integer(1, 19))], table)


def svdf(d: Draw) -> None:
    if d.quantized:
        return integer_svdf(d)
    batch, width, units, rank, memory = (d.integer(1, most) for most in (3, 20, 6, 3, 4))
    filters = units * rank
    operands = [
        d.data([batch, width]),
        d.graph.constant(_weights(d, [filters, width], width, None)),
        d.graph.constant(_weights(d, [filters, memory], memory * rank, None)),
        d.data([units]) if d.chance() else ABSENT,
        d.graph.tensor([batch, memory * filters], variable=True),
    ]
    d.runs = memory + 1  # Until the first input has left the memory.
    return d.emit(operands, options("SVDF", d.pick("NONE", "RELU"), rank=rank))


def integer_svdf(d: Draw) -> None:
    batch, width, units, rank, memory = (d.integer(1, most) for most in (3, 20, 6, 3, 4))
    filters, state = units * rank, Quantization(2**-9)
    time = symmetric(d.rng.uniform(-0.3, 0.3, [filters, memory]), "int16")
    bias = Quantization(float(state.scale * scale_of(time)[0]))
    operands = [
        d.data([batch, width]),
        d.graph.constant(_weights(d, [filters, width], width, None)),
        d.graph.constant(time),
        d.graph.constant(encode(d.values([units], -1, 1), "int32", bias)),
        d.graph.tensor([batch, memory * filters], "int16", state, variable=True),
    ]
    d.runs = memory + 1
    # LiteRT demands RELU, and leaves applying it to an output range that starts at 0.
    d.emit(operands, options("SVDF", "RELU", rank=rank), d.format(0, 4))


FAMILY: Family = [
    ("FULLY_CONNECTED", fully_connected, FLOAT + ALL_QUANTIZED + "hybrid"),
    ("BATCH_MATMUL", batch_matmul, FLOAT + "int8 int16 hybrid"),
    ("CONV_2D DEPTHWISE_CONV_2D", convolution, FLOAT + ALL_QUANTIZED + "hybrid"),
    ("TRANSPOSE_CONV", transpose_convolution, FLOAT + ALL_QUANTIZED + "hybrid"),
    ("AVERAGE_POOL_2D MAX_POOL_2D", pool, FLOAT + ALL_QUANTIZED),
    ("SVDF", svdf, FLOAT + "hybrid int8"),
]
