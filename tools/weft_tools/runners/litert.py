"""LiteRT, through its Python package."""

from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from weft_tools import Array
from weft_tools.runners import Runner, Source


class LiteRT(Runner):
    """`kernels` is AUTO (with XNNPACK), BUILTIN_WITHOUT_DEFAULT_DELEGATES or BUILTIN_REF."""

    def __init__(self, source: Source, threads: int = 1, kernels: str = "AUTO") -> None:
        path, content = (str(source), None) if isinstance(source, Path) else (None, source)
        self._interpreter = self._create(
            kernels, model_path=path, model_content=content, num_threads=threads
        )
        self._inputs = self._interpreter.get_input_details()
        self._outputs = self._interpreter.get_output_details()
        self._allocated = False
        self.invoke = self._interpreter.invoke

    def _create(self, kernels: str, **arguments: object) -> Any:
        return Interpreter(experimental_op_resolver_type=OpResolverType[kernels], **arguments)

    @property
    def quantized(self) -> bool:
        """Whether any tensor is, in any subgraph."""
        subgraphs = range(self._interpreter.num_subgraphs())
        tensors = (t for i in subgraphs for t in self._interpreter.get_tensor_details(i))
        return any(len(tensor["quantization_parameters"]["scales"]) for tensor in tensors)

    def declared_inputs(self) -> list[Array]:
        """Zeros, in the inputs' shapes and types."""
        return [np.zeros(tensor["shape"], tensor["dtype"]) for tensor in self._inputs]

    def write(self, inputs: list[Array]) -> None:
        for tensor, x in zip(self._inputs, inputs, strict=True):
            if tuple(tensor["shape"]) != x.shape:
                self._interpreter.resize_tensor_input(tensor["index"], x.shape)
                tensor["shape"], self._allocated = x.shape, False
        if not self._allocated:
            self._interpreter.allocate_tensors()
            self._allocated = True
        for tensor, x in zip(self._inputs, inputs, strict=True):
            self._interpreter.set_tensor(tensor["index"], x)

    def read(self) -> list[Array]:
        return [self._read(position) for position in range(len(self._outputs))]

    def _read(self, position: int) -> Array:
        try:
            return np.asarray(self._interpreter.get_tensor(self._outputs[position]["index"]))
        except ValueError:  # The package cannot hand over an empty tensor.
            tensor = self._interpreter.get_output_details()[position]
            if 0 not in tensor["shape"]:
                raise
            return np.empty(tensor["shape"], tensor["dtype"])


class TensorFlowLite(LiteRT):
    """TensorFlow's own interpreter, some releases of which have the Flex operators."""

    def _create(self, kernels: str, **arguments: object) -> Any:
        import tensorflow as tf  # Takes seconds.

        return tf.lite.Interpreter(**arguments)
