"""A client of weft.h. Nothing is freed, as each use has a short-lived process of its own."""

import ctypes
from ctypes import byref, c_int32, c_int64, c_size_t, c_void_p
from functools import cache, partial
from pathlib import Path

import numpy as np

from weft_tools import Array
from weft_tools.runners import Runner, Source, dimensions, pointer, text

DTYPES = {0: "f4", 1: "f2", 2: "i4", 3: "u1", 4: "i8", 6: "?", 7: "i2", 9: "i1"}


class Options(ctypes.Structure):
    _fields_ = (
        ("threads", c_int32),
        ("disable_passes", c_int32),
        ("max_memory", c_int64),
        ("max_graph_size", c_int64),
        ("max_loop_turns", c_int64),
        ("max_nesting", c_int32),
        ("max_rank", c_int32),
        ("reserved", c_int64 * 8),
    )


@cache
def _load(library: Path) -> ctypes.CDLL:
    api = ctypes.CDLL(str(library))
    api.weft_tensor_shape.restype = ctypes.POINTER(c_int32)
    return api


class Weft(Runner):
    """Given another Weft as its source, it shares that one's model."""

    def __init__(
        self, library: Path, source: "Source | Weft", threads: int = 1, carry_state: bool = False
    ) -> None:
        self.api = _load(library)
        self.model: c_void_p = c_void_p()
        rest = byref(Options(threads)), byref(self.model)
        if isinstance(source, Weft):
            self.model = source.model
        elif isinstance(source, Path):
            self.check(self.api.weft_model_load_file(bytes(source), *rest))
        else:
            self.check(self.api.weft_model_load_memory(source, c_size_t(len(source)), *rest))
        self.handle = c_void_p()
        self.check(self.api.weft_interpreter_create(self.model, byref(self.handle)))
        self.invoke = partial(
            self.api.weft_continue if carry_state else self.api.weft_run, self.handle
        )

    def write(self, inputs: list[Array]) -> None:
        for index, x in enumerate(inputs):
            tensor = pointer(self.api.weft_input, self.handle, index)
            self.check(self.api.weft_resize(tensor, *dimensions(x)))
            self.check(self.api.weft_tensor_write(tensor, x.tobytes(), c_size_t(x.nbytes)))
        self.check(self.api.weft_plan(self.handle))

    def read(self) -> list[Array]:
        outputs = []
        for index in range(self.api.weft_output_count(self.handle)):
            tensor = pointer(self.api.weft_output, self.handle, index)
            shape = self.api.weft_tensor_shape(tensor)[: self.api.weft_tensor_rank(tensor)]
            y = np.empty(shape, DTYPES[self.api.weft_tensor_type(tensor)])
            self.check(self.api.weft_tensor_read(tensor, y.ctypes, c_size_t(y.nbytes)))
            outputs.append(y)
        return outputs

    def check(self, status: object) -> None:
        if status:
            raise RuntimeError(text(self.api.weft_error))


def describe(library: Path) -> str:
    """The version and the vector target. Ends the program if the library cannot be loaded."""
    try:
        api = _load(library)
    except OSError as error:
        raise SystemExit(f"{error}\nBuild weft first, or name the library with --weft.") from None
    return f"{text(api.weft_version)} ({text(api.weft_vector_target)})"
