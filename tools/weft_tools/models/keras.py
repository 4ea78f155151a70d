"""Cases for what the converter makes of Keras layers, with expected values from Keras."""

import contextlib
import io
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
import tensorflow as tf
import tf_keras
from ai_edge_litert import schema_py_generated as schema

from weft_tools import Array
from weft_tools.cases import Case, Step, Tolerance

UNITS = 6


@dataclass(frozen=True)
class Recipe:
    keras: Any
    layers: Callable[[Any], list[Any]]  # Takes keras.layers.
    shapes: tuple[tuple[int, ...], ...] = ((2, 5, 3),)  # The input's at each step.
    free: bool = False  # Free batch and time, which need Flex tensor lists.
    masked: bool = False
    weights: str = "float32"
    two_signatures: bool = False


def _one(kind: str, units: int = UNITS, **settings: object) -> Callable[[Any], list[Any]]:
    return lambda layers: [getattr(layers, kind)(units, **{"return_sequences": True, **settings})]


def _both(kind: str, **settings: object) -> Callable[[Any], list[Any]]:
    return lambda layers: [layers.Bidirectional(*_one(kind, UNITS, **settings)(layers))]


RECIPES = {
    "k2_bilstm_fused": Recipe(tf_keras, lambda k: [*_both("LSTM")(k), k.Dense(4, "softmax")]),
    "k2_gru_reset_after": Recipe(tf_keras, _one("GRU")),
    "k2_gru_reset_before": Recipe(tf_keras, _one("GRU", reset_after=False)),
    "k2_simple_rnn": Recipe(tf_keras, _one("SimpleRNN")),
    "k2_lstm_masked": Recipe(tf_keras, _one("LSTM"), masked=True),
    "k2_lstm_unrolled": Recipe(tf_keras, _one("LSTM", unroll=True)),
    "k2_gru_streaming": Recipe(tf_keras, _one("GRU", stateful=True), ((1, 1, 3),) * 3),
    "k2_lstm_dynamic_range": Recipe(tf_keras, _one("LSTM", 32), ((1, 5, 32),), weights="int8"),
    "k3_lstm_last_step": Recipe(keras, _one("LSTM", return_sequences=False), ((1, 5, 3),)),
    "k3_bilstm": Recipe(keras, _both("LSTM")),
    "k3_bigru_masked": Recipe(keras, _both("GRU"), masked=True),
    "k3_bilstm_flex": Recipe(keras, _both("LSTM"), ((1, 4, 3), (3, 7, 3)), free=True),
    "k3_lstm_stateful": Recipe(keras, _one("LSTM", stateful=True), ((2, 5, 3),) * 2),
    "k3_bigru_float16": Recipe(keras, _both("GRU"), weights="float16"),
    "k3_gru_dynamic_range": Recipe(keras, _one("GRU", 24), ((1, 5, 16),), weights="int8"),
    "k3_gru_two_signatures": Recipe(keras, _one("GRU"), two_signatures=True),
}


def cases() -> Iterator[tuple[str, Case]]:
    for name, recipe in RECIPES.items():
        rng = np.random.default_rng(list(name.encode()))
        network = _build(recipe, rng)
        with contextlib.redirect_stdout(io.StringIO()):
            model = _convert(recipe, network)
        inputs = [_draw_input(rng, shape, recipe.masked) for shape in recipe.shapes]
        steps = [Step([x], [network(x).numpy()]) for x in inputs]
        # Keras runs the weights and activations that dynamic range rounds to 8 bits.
        tolerance = Tolerance(atol=0.03) if recipe.weights == "int8" else Tolerance()
        source = f"{recipe.keras.__name__} {recipe.keras.__version__}"
        yield name, Case(f"Converted: {_operators(model)}", source, model, steps, tolerance)


def _build(recipe: Recipe, rng: np.random.Generator) -> Any:
    library, (batch, steps, width) = recipe.keras, recipe.shapes[0]
    shape = (None, None, width) if recipe.free else (batch, steps, width)
    x = y = library.Input(shape[1:], shape[0])
    for layer in [library.layers.Masking()] * recipe.masked + recipe.layers(library.layers):
        y = layer(y)
    network = library.Model(x, y)
    for weight in network.trainable_weights:
        # Biases too, which Keras starts at zero. float16 holds these values exactly.
        values = rng.uniform(-1.5, 1.5, weight.shape) / np.sqrt(weight.shape[0])
        weight.assign(values.astype(np.float16).astype(np.float32))
    return network


def _convert(recipe: Recipe, network: Any) -> bytes:
    spec = [tf.TensorSpec(network.input_shape, name="x")]
    archive = recipe.keras.export.ExportArchive()
    archive.track(network)
    if recipe.keras is keras:  # It does not track a stateful layer's variables by itself.
        groups = (getattr(layer, "states", None) or [] for layer in network.layers)
        archive.add_variable_collection("states", [s.value for group in groups for s in group])
    signatures = {"sequence": lambda x: {"y": network(x)}}
    if recipe.two_signatures:
        signatures["summary"] = lambda x: {"y": network(x)[:, -1]}
    for key, function in signatures.items():
        archive.add_endpoint(key, function, spec)
    with tempfile.TemporaryDirectory() as folder:
        archive.write_out(folder)
        converter = tf.lite.TFLiteConverter.from_saved_model(folder, list(signatures))
        if recipe.free:
            converter.target_spec.supported_ops.add(tf.lite.OpsSet.SELECT_TF_OPS)
            converter._experimental_lower_tensor_list_ops = False
        if recipe.weights != "float32":
            converter.optimizations = [tf.lite.Optimize.DEFAULT]
        if recipe.weights == "float16":
            converter.target_spec.supported_types = [tf.float16]
        return converter.convert()


def _draw_input(rng: np.random.Generator, shape: tuple[int, ...], masked: bool) -> Array:
    x = rng.uniform(-1, 1, shape).astype(np.float32)
    if masked:
        x[0, -2:] = x[1, 0] = x[1, 2] = 0  # Padding at the end and at the start, and a hole.
    return x


def _operators(model: bytes) -> str:
    names = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}
    codes = schema.ModelT.InitFromPackedBuf(model).operatorCodes
    return " ".join(sorted((c.customCode or b"").decode() or names[c.builtinCode] for c in codes))
