"""Writes .tflite files."""

from collections.abc import Sequence
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import ArrayLike, DTypeLike

from weft_tools.values import Quantization, Value

ABSENT = -1
Options = Any  # One of the schema's option tables.


def options(table: str, activation: str | None = None, **fields: object) -> Options:
    """`options("Add", "RELU")` is an AddOptions. The fields have the generated code's names."""
    result = getattr(schema, f"{table}OptionsT")()
    if activation:
        fields["fusedActivationFunction"] = getattr(schema.ActivationFunctionType, activation)
    for name, value in fields.items():
        getattr(result, name)  # A misspelt field would otherwise be dropped in silence.
        setattr(result, name, value)
    return result


def type_code(dtype: DTypeLike) -> int:
    """Takes NumPy's types, "resource" and "variant"."""
    name = dtype if isinstance(dtype, str) else np.dtype(dtype).name
    return getattr(schema.TensorType, name.upper())


class Graph:
    """One subgraph, in which a tensor is its index. Without a parent it starts a new model."""

    def __init__(self, parent: "Graph | None" = None) -> None:
        self._model: Any = parent._model if parent else schema.ModelT()
        if not parent:
            self._model.version, self._model.buffers = 3, [schema.BufferT()]
            self._model.subgraphs, self._model.operatorCodes = [], []
        self.tensors: list[Any] = []
        self.inputs: list[int] = []
        self.outputs: list[int] = []
        self._operators: list[Any] = []
        self.index = len(self._model.subgraphs)
        table = schema.SubGraphT()
        table.tensors, table.operators = self.tensors, self._operators
        table.inputs, table.outputs = self.inputs, self.outputs
        self._model.subgraphs.append(table)

    def tensor(
        self,
        shape: Sequence[int] = (),
        dtype: DTypeLike = "float32",
        quantization: Quantization | None = None,
        variable: bool = False,
    ) -> int:
        """A dimension of -1 is free."""
        tensor = schema.TensorT()
        tensor.name, tensor.type = f"t{len(self.tensors)}", type_code(dtype)
        tensor.shape, tensor.isVariable = [abs(size) for size in shape], variable
        if -1 in shape:
            tensor.shapeSignature = list(shape)
        if quantization:
            table = tensor.quantization = schema.QuantizationParametersT()
            table.scale = np.ravel(quantization.scale).tolist()
            table.zeroPoint = [quantization.zero_point] * len(table.scale)
            table.quantizedDimension = quantization.axis
        if tensor.type == schema.TensorType.VARIANT:
            tensor.variantTensors = [schema.VariantSubTypeT()]  # Elements of float32.
        self.tensors.append(tensor)
        return len(self.tensors) - 1

    def input(
        self,
        shape: Sequence[int] = (),
        dtype: DTypeLike = "float32",
        quantization: Quantization | None = None,
    ) -> int:
        self.inputs.append(self.tensor(shape, dtype, quantization))
        return self.inputs[-1]

    def constant(self, value: Value) -> int:
        index = self.tensor(value.data.shape, value.data.dtype, value.quantization)
        buffer = schema.BufferT()
        buffer.data = np.frombuffer(value.data.tobytes(), np.uint8)
        self.tensors[index].buffer = len(self._model.buffers)
        self._model.buffers.append(buffer)
        return index

    def weights(self, value: Value) -> int:
        """A constant, with a DEQUANTIZE after it if it is float16, as the converter has it."""
        index = self.constant(value)
        if value.data.dtype == np.float16:
            return self.apply("DEQUANTIZE", [index], value.data.shape)
        return index

    def ints(self, values: ArrayLike) -> int:
        return self.constant(Value(np.array(values, np.int32)))

    def floats(self, values: ArrayLike) -> int:
        return self.constant(Value(np.array(values, np.float32)))

    def operator(
        self,
        name: str,
        inputs: Sequence[int],
        outputs: Sequence[int],
        table: Options = None,
        intermediates: Sequence[int] = (),
    ) -> None:
        """A name that is not a builtin's makes a custom operator."""
        operator = schema.OperatorT()
        operator.opcodeIndex = self._code_index(name)
        operator.inputs, operator.outputs = list(inputs), list(outputs)
        operator.intermediates = list(intermediates) or None
        if table:
            operator.builtinOptions = table
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, type(table).__name__[:-1])
        self._operators.append(operator)

    def apply(
        self,
        name: str,
        inputs: Sequence[int],
        shape: Sequence[int] = (),
        table: Options = None,
        dtype: DTypeLike = "float32",
    ) -> int:
        """Adds an operator with one result, and returns that."""
        result = self.tensor(shape, dtype)
        self.operator(name, inputs, [result], table)
        return result

    def serialize(self) -> bytes:
        builder = flatbuffers.Builder()
        builder.Finish(self._model.Pack(builder), b"TFL3")
        return bytes(builder.Output())

    def _code_index(self, name: str) -> int:
        builtins, codes = schema.BuiltinOperator, self._model.operatorCodes
        code = schema.OperatorCodeT()
        code.builtinCode = getattr(builtins, name, builtins.CUSTOM)
        code.deprecatedBuiltinCode = min(code.builtinCode, 127)
        code.customCode = name if code.builtinCode == builtins.CUSTOM else None
        code.version = 2 if name == "BROADCAST_TO" else 1  # LiteRT has no version 1 of it.
        if vars(code) not in map(vars, codes):
            codes.append(code)
        return [vars(known) for known in codes].index(vars(code))
