"""The demo: two bidirectional LSTM layers that read a handwritten digit row by row."""

from pathlib import Path
from typing import Any

import keras
import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from weft_tools import Array
from weft_tools.builder import Graph, options
from weft_tools.cases import Tolerance
from weft_tools.recurrent.fused import add_fused
from weft_tools.recurrent.layer import Cell, Layer
from weft_tools.runners.litert import LiteRT
from weft_tools.values import Value

SIDE, UNITS = 8, 24
LABELS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")


def write(folder: Path) -> None:
    digits = load_digits()
    images = (digits.images / 16).astype(np.float32)
    train_x, test_x, train_y, test_y = train_test_split(
        images, digits.target, test_size=0.2, stratify=digits.target, random_state=0
    )
    network = _train(train_x, train_y)
    model = _export(network)

    scores = np.concatenate([LiteRT(model).run([image[None]])[0] for image in test_x])
    if mismatch := Tolerance().mismatch([scores], [network(test_x).numpy()]):
        raise SystemExit(f"The exported model differs from the trained one: {mismatch}")

    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.tflite").write_bytes(model)
    np.save(folder / "samples.npy", test_x.copy("C"))
    np.savetxt(folder / "truth.txt", test_y, "%d")
    (folder / "labels.txt").write_text("\n".join(LABELS) + "\n")
    print(f"{folder}: {np.sum(scores.argmax(1) == test_y)} of {len(test_y)} held-out digits right")


def _train(images: Array, digits: Array) -> Any:
    keras.utils.set_random_seed(0)
    layers = keras.layers
    network = keras.Sequential(
        [
            keras.Input((SIDE, SIDE)),
            *(layers.Bidirectional(layers.LSTM(UNITS, return_sequences=True)) for _ in range(2)),
            layers.GlobalAveragePooling1D(),
            layers.Dropout(0.2),
            layers.Dense(len(LABELS), "softmax"),
        ]
    )
    epochs, batch = 40, 32
    rate = keras.optimizers.schedules.CosineDecay(0.01, epochs * len(images) // batch)
    network.compile(keras.optimizers.Adam(rate), "sparse_categorical_crossentropy")
    network.fit(images, digits, batch, epochs, verbose=0)
    return network


def _export(network: Any) -> bytes:
    """By hand, since the converter never emits the bidirectional operator."""
    graph = Graph()
    x, width = graph.input((-1, SIDE, SIDE)), SIDE
    for trained in network.layers[:2]:
        layer = Layer("lstm", "f32", width, UNITS, SIDE, 1, batch_major=True)
        cells = [_cell(trained.forward_layer), _cell(trained.backward_layer)]
        [x], width = add_fused(graph, layer, cells, [x]), 2 * UNITS
    x = graph.apply("MEAN", [x, graph.ints([1])], (-1, width), options("Reducer"))
    kernel, bias = network.layers[-1].get_weights()
    operands, shape = [x, graph.floats(kernel.T), graph.floats(bias)], (-1, len(LABELS))
    x = graph.apply("FULLY_CONNECTED", operands, shape, options("FullyConnected"))
    graph.outputs.append(graph.apply("SOFTMAX", [x], shape, options("Softmax", beta=1.0)))
    graph.tensors[graph.inputs[0]].name = "rows"
    graph.tensors[graph.outputs[0]].name = "probabilities"
    return graph.serialize()


def _cell(lstm: Any) -> Cell:
    return {
        role + gate: Value(part)
        for role, joined in zip("WRb", lstm.get_weights(), strict=True)
        for gate, part in zip("ifgo", np.split(joined.T, 4), strict=True)
    }
