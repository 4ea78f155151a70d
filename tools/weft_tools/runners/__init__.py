"""Interpreters of .tflite models, behind one interface."""

import ctypes
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any

from weft_tools import Array

Source = bytes | Path


class Runner(ABC):
    # An attribute, so that timing it adds no Python frame.
    invoke: Callable[[], object]

    @abstractmethod
    def write(self, inputs: list[Array]) -> None:
        """Sets all inputs, and resizes those whose shape differs."""

    @abstractmethod
    def read(self) -> list[Array]:
        """Copies all outputs."""

    def run(self, inputs: list[Array]) -> list[Array]:
        self.write(inputs)
        self.check(self.invoke())
        return self.read()

    def check(self, status: object) -> None:
        if status:
            raise RuntimeError(f"status {status}")


def pointer(function: Any, *arguments: object) -> ctypes.c_void_p:
    """Calls a C function that returns a pointer, which ctypes would cut down to an int."""
    function.restype = ctypes.c_void_p
    if not (address := function(*arguments)):
        raise RuntimeError(f"{function.__name__} returned NULL")
    return ctypes.c_void_p(address)


def text(function: Any) -> str:
    function.restype = ctypes.c_char_p
    return function().decode(errors="replace")


def dimensions(array: Array) -> tuple[object, int]:
    return (ctypes.c_int32 * array.ndim)(*array.shape), array.ndim
