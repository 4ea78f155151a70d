"""Cases for the six recurrent operators, with expected values from the float64 reference."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from weft_tools.builder import Graph, options
from weft_tools.cases import Case, Step, Tolerance
from weft_tools.recurrent.layer import Layer, draw_cells, draw_inputs
from weft_tools.recurrent.model import layer_model
from weft_tools.recurrent.reference import Reference, basic_lstm
from weft_tools.values import Quantization, encode

SOURCE = "a float64 evaluation in NumPy"

# Dynamic range leaves room for rounding the activations to 8 bits. The integer forms leave room
# for gates in 16-bit fixed point, whose rounding feeds back through the state.
TOLERANCES = {
    "f32": Tolerance(),
    "f16": Tolerance(),
    "i8": Tolerance(atol=0.03),
    "full8": Tolerance(quantized_atol=3),
    "full16": Tolerance(quantized_atol=64),
}

# No size is a multiple of a vector's, and no two are alike.
bi_lstm = partial(Layer, "lstm", input=5, units=7, steps=4, batch=3)
bi_rnn = partial(Layer, "rnn", input=5, units=19, steps=4, batch=3)
uni_lstm, uni_rnn = partial(bi_lstm, unidirectional=True), partial(bi_rnn, unidirectional=True)
lstm, rnn = (partial(cell, single_step=True, steps=1) for cell in (bi_lstm, bi_rnn))

LAYERS = {
    "rnn": rnn("f32", activation="RELU"),
    "rnn_sign_bit": rnn("f32", activation="SIGN_BIT"),
    "uni_rnn_relu6": uni_rnn("f32", activation="RELU6", batch_major=True),
    "uni_rnn_hybrid": uni_rnn("i8", asymmetric=True),
    "bi_rnn_uneven": bi_rnn("f32", backward_units=6, unmerged=True),
    "bi_rnn_cross_linked": bi_rnn("f32", aux=2, activation="RELU_N1_TO_1"),
    "bi_rnn_parallel_hybrid": bi_rnn("i8", aux=5, parallel=True, batch_major=True),
    "lstm_peepholes": lstm("f32", peepholes=True, cell_clip=0.4),
    "lstm_int8_cifg": lstm("full8", cifg=True),
    "uni_lstm_linear": uni_lstm("f32", activation="NONE", batch_major=True),
    "uni_lstm_layer_norm": uni_lstm("f32", layer_norm=True, peepholes=True, projection=9),
    "uni_lstm_diagonal": uni_lstm("f32", diagonal=True),
    "uni_lstm_float16": uni_lstm("f16", activation="RELU"),
    "uni_lstm_hybrid": uni_lstm("i8", cifg=True, layer_norm=True, asymmetric=True),
    "uni_lstm_int8": uni_lstm("full8", batch_major=True, cell_clip=0.5),
    "uni_lstm_int8_everything": uni_lstm(
        "full8", layer_norm=True, peepholes=True, projection=7, projection_bias=True
    ),
    "uni_lstm_int16": uni_lstm("full16"),
    "bi_lstm": bi_lstm("f32", units=18, unmerged=True),
    "bi_lstm_batch_major_uneven": bi_lstm("f32", batch_major=True, backward_units=2),
    "bi_lstm_cifg_peepholes": bi_lstm("f32", cifg=True, peepholes=True),
    "bi_lstm_projection_clips": bi_lstm(
        "f32", projection=6, projection_bias=True, cell_clip=0.5, projection_clip=0.25
    ),
    "bi_lstm_cross_linked": bi_lstm("f32", aux=2, unmerged=True),
    "bi_lstm_parallel_linked": bi_lstm("f32", aux=5, parallel=True, batch_major=True),
    "bi_lstm_hybrid": bi_lstm("i8", aux=5, peepholes=True, projection=6),
}


def cases() -> Iterator[tuple[str, Case]]:
    for name, layer in LAYERS.items():
        rng = np.random.default_rng(list(name.encode()))
        cells = draw_cells(layer, rng, gain=2)
        reference = Reference(layer, cells)
        rounds = [draw_inputs(layer, rng) for _ in range(2)]  # The second shows that state carries.
        steps = [Step([x.data for x in inputs], reference.run(inputs)) for inputs in rounds]
        model = layer_model(layer, cells)
        yield name, Case(str(layer), SOURCE, model, steps, TOLERANCES[layer.weights])
    yield "lstm_basic", _basic(quantized=False)
    yield "lstm_basic_quantized", _basic(quantized=True)


def _basic(quantized: bool) -> Case:
    def form(dtype: str, scale: float, zero_point: int = 0) -> tuple[str, Quantization | None]:
        return (dtype, Quantization(scale, zero_point)) if quantized else ("float32", None)

    batch, width, units = 3, 5, 7
    narrow, wide = form("uint8", 2**-7, 128), form("int16", 2**-11)
    rng = np.random.default_rng(0)
    x = encode(rng.uniform(-1, 1, (batch, width)), *narrow)
    weights = encode(rng.uniform(-0.9, 0.9, (4 * units, width + units)), *form("uint8", 2**-7, 120))
    bias = encode(rng.uniform(-0.5, 0.5, 4 * units), *form("int32", 2**-14))
    h = encode(rng.uniform(-1, 1, (batch, units)), *narrow)
    c = encode(rng.uniform(-2, 2, (batch, units)), *wide)

    graph = Graph()
    x_in, h_in, c_in = (graph.input(v.data.shape, v.data.dtype, v.quantization) for v in (x, h, c))
    results = [
        graph.tensor((batch, units), *narrow),
        graph.tensor((batch, units), *wide),
        graph.tensor((batch, width + units), *narrow),
        graph.tensor((batch, 4 * units), *form("int16", 2**-12)),
    ]
    operands = [x_in, h_in, graph.constant(weights), graph.constant(bias), c_in]
    graph.operator("LSTM", operands, results, options("LSTM", "TANH", kernelType=1))
    graph.outputs += results[:2]

    new_h, new_c = basic_lstm(x.real, h.real, weights.real, bias.real, c.real)
    step = Step([x.data, h.data, c.data], [encode(new_h, *narrow).data, encode(new_c, *wide).data])
    tolerance = TOLERANCES["full8" if quantized else "f32"]
    return Case("LSTM with kernel_type BASIC", SOURCE, graph.serialize(), [step], tolerance)
