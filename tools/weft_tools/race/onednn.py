"""A layer in oneDNN, through onednn_peer.cc."""

import ctypes
import os
from functools import partial
from pathlib import Path

import numpy as np

from weft_tools import Array
from weft_tools.race.peers import require, stacked
from weft_tools.recurrent.layer import GATES, Cell, Layer
from weft_tools.runners import Runner, pointer


class OneDnn(Runner):
    def __init__(self, library: Path, layer: Layer, cells: list[Cell], threads: int) -> None:
        require(layer, {"unidirectional", "batch_major", "peepholes", "projection"}, {"f32", "f16"})
        os.environ["OMP_NUM_THREADS"] = str(threads)  # Read when the library is loaded.
        api = ctypes.CDLL(str(library))

        gates, output = GATES[layer.cell], layer.projection or layer.units
        bias = stacked(cells, "b", gates)
        if layer.cell == "gru":  # Only the last gate's recurrent bias is kept apart.
            bias[:, :2] += stacked(cells, "d", "zr")
            bias = np.concatenate([bias, stacked(cells, "d", "n")], 1)
        self._x = np.zeros(layer.shape(layer.input), np.float32)
        self._y = np.zeros(layer.shape(len(cells) * output), np.float32)
        self._arrays = [
            self._x,
            self._y,
            *(stacked(cells, role, gates).transpose(0, 3, 1, 2).copy() for role in "WR"),
            bias,
            stacked(cells, "P", "ifo") if layer.peepholes else None,
            stacked(cells, "W", "p").swapaxes(2, 3).copy() if layer.projection else None,
        ]
        kind = ["rnn", "gru", "lstm"].index(layer.cell), len(cells), layer.batch_major
        sizes = (ctypes.c_int * 8)(
            *kind, layer.input, layer.units, output, layer.steps, layer.batch
        )
        addresses = (ctypes.c_void_p * 7)(
            *(a if a is None else a.ctypes.data for a in self._arrays)
        )
        api.peer_run.restype = None
        self.invoke = partial(api.peer_run, pointer(api.peer_create, sizes, addresses))

    def write(self, inputs: list[Array]) -> None:
        self._x[:] = inputs[0]

    def read(self) -> list[Array]:
        return [self._y.copy()]


def version(library: Path) -> str:
    function = ctypes.CDLL(str(library)).peer_version
    function.restype = ctypes.POINTER(ctypes.c_int)
    return ".".join(map(str, function()[:3]))
