"""One layer as a whole model."""

from weft_tools.builder import Graph
from weft_tools.recurrent.fused import add_fused
from weft_tools.recurrent.gru_loop import add_gru
from weft_tools.recurrent.layer import Cell, Layer


def layer_model(layer: Layer, cells: list[Cell]) -> bytes:
    graph = Graph()
    for width in filter(None, (layer.input, layer.aux)):
        graph.input(layer.shape(width), *layer.format("x"))
    add = add_gru if layer.cell == "gru" else add_fused
    graph.outputs += add(graph, layer, cells, graph.inputs)
    return graph.serialize()
