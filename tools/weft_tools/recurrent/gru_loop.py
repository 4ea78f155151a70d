"""GRU layers, which have no operator, as the WHILE loops that the converter writes for Keras 2."""

import numpy as np

from weft_tools.builder import Graph, options
from weft_tools.recurrent.layer import Cell, Layer
from weft_tools.values import Quantization, Value, scale_of


def add_gru(graph: Graph, layer: Layer, cells: list[Cell], inputs: list[int]) -> list[int]:
    def swap_layout(tensor: int, shape: tuple[int, ...]) -> int:
        if not layer.batch_major:
            return tensor
        return graph.apply("TRANSPOSE", [tensor, graph.ints([1, 0, 2])], shape)

    def reverse(tensor: int, axis: int) -> int:
        return graph.apply("REVERSE_V2", [tensor, graph.ints([axis])], graph.tensors[tensor].shape)

    shape = layer.shape(layer.units)
    x = swap_layout(inputs[0], (layer.steps, layer.batch, layer.input))
    forward = swap_layout(_add_loop(graph, layer, cells[0], x), shape)
    if layer.unidirectional:
        return [forward]
    backward = swap_layout(_add_loop(graph, layer, cells[1], reverse(x, 0)), shape)
    halves = [forward, reverse(backward, int(layer.batch_major))]
    table = options("Concatenation", axis=2)
    return [graph.apply("CONCATENATION", halves, layer.shape(2 * layer.units), table)]


def _add_loop(graph: Graph, layer: Layer, cell: Cell, x: int) -> int:
    state = layer.batch, layer.units
    sequence = layer.steps, *state
    # Two counters, the outputs so far, the state and the input.
    variables = [((), "int32"), ((), "int32"), (sequence, "float32"), (state, "float32")]
    variables.append(((layer.steps, layer.batch, layer.input), "float32"))

    condition, body = Graph(graph), Graph(graph)
    t = [condition.input(*variable) for variable in variables][1]
    limit = condition.ints(layer.steps)
    condition.outputs.append(condition.apply("LESS", [t, limit], dtype="bool"))

    n, t, outputs, h, xs = (body.input(*variable) for variable in variables)
    next_n, next_t = (
        body.apply("ADD", [counter, body.ints(1)], (), options("Add"), "int32")
        for counter in (n, t)
    )
    x_t = body.apply("GATHER", [xs, t], (layer.batch, layer.input), options("Gather"))
    h = _add_cell(body, cell, x_t, h, state)
    body.outputs += [next_n, next_t, _replace_row(body, outputs, t, next_t, h, sequence), h, xs]

    zero = graph.ints(0)
    initial = [zero, zero, graph.floats(np.zeros(sequence)), graph.floats(np.zeros(state)), x]
    results = [graph.tensor(*variable) for variable in variables]
    table = options("While", condSubgraphIndex=condition.index, bodySubgraphIndex=body.index)
    graph.operator("WHILE", initial, results, table)
    return results[2]


def _add_cell(body: Graph, cell: Cell, x: int, h: int, shape: tuple[int, int]) -> int:
    def gates(source: int, matrix: str, bias: str) -> list[int]:
        weights = [body.weights(_join(cell, role)) for role in (matrix, bias)]
        table = options("FullyConnected", asymmetricQuantizeInputs=True)
        joined = body.apply("FULLY_CONNECTED", [source, *weights], (shape[0], 3 * shape[1]), table)
        parts = [body.tensor(shape) for _ in range(3)]
        body.operator("SPLIT", [body.ints(1), joined], parts, options("Split", numSplits=3))
        return parts

    def op(name: str, *operands: int) -> int:
        return body.apply(name, operands, shape, options(name.title()) if operands[1:] else None)

    (hz, hr, hn), (xz, xr, xn) = gates(h, "R", "d"), gates(x, "W", "b")
    z, r = op("LOGISTIC", op("ADD", xz, hz)), op("LOGISTIC", op("ADD", xr, hr))
    n = op("TANH", op("ADD", xn, op("MUL", r, hn)))
    return op("ADD", op("MUL", z, h), op("MUL", op("SUB", body.floats(1), z), n))


def _join(cell: Cell, role: str) -> Value:
    parts = [cell[role + gate] for gate in "zrn"]
    data = np.concatenate([part.data for part in parts])
    if not parts[0].quantization:
        return Value(data)
    return Value(data, Quantization(np.concatenate([scale_of(part) for part in parts])[:, None]))


def _replace_row(
    body: Graph, rows: int, index: int, next_index: int, row: int, shape: tuple[int, int, int]
) -> int:
    join = options("Concatenation")

    def corner(first: int, rest: int) -> int:
        vector = body.apply("RESHAPE", [first, body.ints([1])], [1], dtype="int32")
        return body.apply("CONCATENATION", [vector, body.ints([rest, rest])], [3], join, "int32")

    unknown, single = (-1, -1, -1), (1, *shape[1:])
    head = body.apply("SLICE", [rows, body.ints([0, 0, 0]), corner(index, -1)], unknown)
    tail = body.apply("SLICE", [rows, corner(next_index, 0), body.ints(unknown)], unknown)
    middle = body.apply("RESHAPE", [row, body.ints(single)], single)
    return body.apply("CONCATENATION", [head, middle, tail], shape, join)
