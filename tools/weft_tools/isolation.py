"""Calls code that may crash or hang."""

import multiprocessing
import os
import signal
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Failure:
    message: str
    crashed: bool = False

    def __str__(self) -> str:
        return f"{'crashed' if self.crashed else 'refused'}: {self.message}"


def isolated(function: Callable[[], T], seconds: int = 60) -> T | Failure:
    """Calls `function` in a forked process, whose chatter on standard error is dropped."""
    receiver, sender = multiprocessing.Pipe(duplex=False)

    def child() -> None:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        signal.alarm(seconds)
        try:
            sender.send(function())
        except Exception as error:
            sender.send(Failure(" ".join(str(error).split()) or type(error).__name__))

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    sender.close()
    try:
        return receiver.recv()
    except EOFError:
        process.join()
        code = process.exitcode or 0
        return Failure(signal.Signals(-code).name if code < 0 else f"exit {code}", crashed=True)
    finally:
        process.join()
