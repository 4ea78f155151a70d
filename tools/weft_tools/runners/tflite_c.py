"""A client of any libtensorflowlite_c.so. As with weft.h's, nothing is freed."""

import ctypes
from ctypes import c_size_t, c_void_p
from functools import partial
from pathlib import Path

import numpy as np

from weft_tools import Array
from weft_tools.runners import Runner, dimensions, pointer

DTYPES = {1: "f4", 2: "i4", 3: "u1", 4: "i8", 6: "?", 7: "i2", 9: "i1", 10: "f2"}


class TfLiteC(Runner):
    def __init__(self, library: Path, model: bytes, threads: int = 1) -> None:
        self.api = api = ctypes.CDLL(str(library))
        self._bytes = model  # The library reads them in place.
        options = pointer(api.TfLiteInterpreterOptionsCreate)
        api.TfLiteInterpreterOptionsSetNumThreads(options, threads)
        loaded = pointer(api.TfLiteModelCreate, model, c_size_t(len(model)))
        self.handle = pointer(api.TfLiteInterpreterCreate, loaded, options)
        self.invoke = partial(api.TfLiteInterpreterInvoke, self.handle)

    def write(self, inputs: list[Array]) -> None:
        api = self.api
        tensor = partial(pointer, api.TfLiteInterpreterGetInputTensor, self.handle)
        for index, x in enumerate(inputs):
            if self._shape(tensor(index)) != x.shape:
                resize = api.TfLiteInterpreterResizeInputTensor
                self.check(resize(self.handle, index, *dimensions(x)))
        self.check(api.TfLiteInterpreterAllocateTensors(self.handle))
        for index, x in enumerate(inputs):
            size = c_size_t(x.nbytes)
            self.check(api.TfLiteTensorCopyFromBuffer(tensor(index), x.tobytes(), size))

    def read(self) -> list[Array]:
        api, outputs = self.api, []
        for index in range(api.TfLiteInterpreterGetOutputTensorCount(self.handle)):
            tensor = pointer(api.TfLiteInterpreterGetOutputTensor, self.handle, index)
            y = np.empty(self._shape(tensor), DTYPES[api.TfLiteTensorType(tensor)])
            self.check(api.TfLiteTensorCopyToBuffer(tensor, y.ctypes, c_size_t(y.nbytes)))
            outputs.append(y)
        return outputs

    def _shape(self, tensor: c_void_p) -> tuple[int, ...]:
        rank = self.api.TfLiteTensorNumDims(tensor)
        return tuple(self.api.TfLiteTensorDim(tensor, axis) for axis in range(rank))
