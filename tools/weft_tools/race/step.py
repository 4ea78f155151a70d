"""Races on one streaming step of a small layer, where the call's own cost decides."""

import ctypes
import re
from collections.abc import Callable, Iterator
from functools import partial

from weft_tools.cases import Step
from weft_tools.race import layers, setup
from weft_tools.race.contest import Row, Settings, contest, verify
from weft_tools.race.limit import probe
from weft_tools.recurrent.layer import Layer
from weft_tools.runners import text
from weft_tools.runners.tflite_c import TfLiteC
from weft_tools.runners.weft import Weft

LAYERS = [
    Layer(cell, weights, input=16, units=16, steps=1, batch=1, unidirectional=True)
    for cell, weights in [("lstm", "f32"), ("lstm", "i8"), ("lstm", "full8"), ("rnn", "f32")]
]


def race(settings: Settings) -> Iterator[Row]:
    setup.probe()
    library = setup.litert_c() if "litert" in settings.engines else None
    if library:
        print(f"litert is the C library {text(ctypes.CDLL(str(library)).TfLiteVersion)} here.")
    elif "litert" in settings.engines:
        print("LiteRT is left out: its C library could not be installed.")
    for layer in LAYERS:
        if not re.search(settings.only, str(layer)):
            continue
        _, model, step = layers.prepare(layer)
        weft = partial(Weft, settings.weft, model, settings.threads, carry_state=True)
        measures = {"weft": partial(_time_from_c, weft, "weft_continue", layer, step)}
        if library:
            litert = partial(TfLiteC, library, model, settings.threads)
            measures["litert"] = partial(
                _time_from_c, litert, "TfLiteInterpreterInvoke", layer, step
            )
        yield contest(Row(str(layer), "ns"), measures, settings)


def _time_from_c(
    create: Callable[[], Weft | TfLiteC], call: str, layer: Layer, step: Step
) -> float:
    runner = create()
    verify(runner.run(step.inputs), step.outputs, layers.TOLERANCES[layer.weights])
    times = [probe("seconds_per_call", runner.api[call], runner.handle, 10_000) for _ in range(11)]
    if min(times) < 0:
        raise RuntimeError(f"{call} failed")
    return sorted(times)[5] * 1e9
