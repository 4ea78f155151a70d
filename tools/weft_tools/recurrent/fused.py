"""LSTM and RNN layers as the format's fused operators."""

from collections.abc import Iterable

from weft_tools.builder import ABSENT, Graph, Options, options
from weft_tools.recurrent.layer import Cell, Layer
from weft_tools.values import Quantization

LSTM_SLOTS = "Wi Wf Wg Wo Ri Rf Rg Ro Pi Pf Po bi bf bg bo Wp bp"


def add_fused(graph: Graph, layer: Layer, cells: list[Cell], inputs: list[int]) -> list[int]:
    """Takes the input and the auxiliary one, if any. Returns the outputs."""
    lstm = layer.cell == "lstm"
    widths = [layer.projection or units for units in layer.direction_units]

    def slots(names: str, cells: Iterable[Cell] = cells) -> list[int]:
        values = (cell.get(name) for cell in cells for name in names.split())
        return [graph.weights(value) if value else ABSENT for value in values]

    def state(role: str, width: int) -> int:
        return graph.tensor((layer.batch, width), *layer.format(role), variable=True)

    operands = inputs[:1]
    if lstm:
        operands += slots(LSTM_SLOTS)
        for width, units in zip(widths, layer.direction_units, strict=True):
            operands += [state("h", width), state("c", units)]
    else:
        for cell, width in zip(cells, widths, strict=True):
            operands += [*slots("Wh Rh bh", [cell]), state("h", width)]
    if len(cells) == 2:
        operands += (inputs[1:] or [ABSENT]) + slots("Ai Af Ag Ao" if lstm else "Ah")
    elif lstm:
        operands += slots("Li Lf Lg Lo")

    intermediates = []
    if layer.integer:
        intermediates = [graph.tensor([0], "int16", Quantization(2**-12)) for _ in range(4)]
        intermediates.append(graph.tensor([0], *layer.format("h")))
    outputs = [
        graph.tensor(layer.shape(width), *layer.format("h"))
        for width in (widths if layer.unmerged else [sum(widths)])
    ]
    name, table = _operator(layer)
    graph.operator(name, operands, outputs, table, intermediates)
    return outputs


def _operator(layer: Layer) -> tuple[str, Options]:
    cell = layer.cell.upper()
    fields: dict[str, object] = {"asymmetricQuantizeInputs": layer.asymmetric}
    if cell == "LSTM":
        fields |= {"cellClip": layer.cell_clip, "projClip": layer.projection_clip}
    if layer.single_step:
        return cell, options(cell, layer.activation, **fields)
    fields["timeMajor"] = not layer.batch_major
    if layer.diagonal:
        fields["diagonalRecurrentTensors"] = True
    if layer.unidirectional:
        table = "UnidirectionalSequenceLSTM" if cell == "LSTM" else "SequenceRNN"
        return f"UNIDIRECTIONAL_SEQUENCE_{cell}", options(table, layer.activation, **fields)
    fields["mergeOutputs"] = not layer.unmerged
    table = f"BidirectionalSequence{cell}"
    return f"BIDIRECTIONAL_SEQUENCE_{cell}", options(table, layer.activation, **fields)
