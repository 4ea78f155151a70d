"""Records a case folder for `weft check`, with LiteRT as the reference.

Give one .npy file for each input, in the model's order. Further rounds of files are further steps,
through which the state carries.
"""

import argparse
from importlib.metadata import version
from pathlib import Path

import numpy as np

from weft_tools.cases import Case, Step, Tolerance
from weft_tools.runners.litert import LiteRT


def record(model: bytes, files: list[Path]) -> list[Step]:
    runner = LiteRT(model, kernels="BUILTIN_WITHOUT_DEFAULT_DELEGATES")
    declared = runner.declared_inputs()
    if not declared or len(files) % len(declared):
        raise ValueError(f"the model has {len(declared)} input(s), but got {len(files)} file(s)")
    steps = []
    for start in range(0, len(files), len(declared)):
        inputs = []
        for file, like in zip(files[start:], declared, strict=False):
            given = np.load(file)
            inputs.append(given.astype(like.dtype))
            if like.dtype.kind != "f" and not np.array_equal(inputs[-1], given):
                raise ValueError(f"{file} has values that do not fit {like.dtype}")
        steps.append(Step(inputs, runner.run(inputs)))
    return steps


def main() -> None:
    cli = argparse.ArgumentParser("tools/record-case", description=__doc__)
    cli.add_argument("model", type=Path)
    cli.add_argument("inputs", type=Path, nargs="+", metavar="INPUT.npy")
    cli.add_argument("-o", "--output", type=Path, required=True, metavar="FOLDER")
    cli.add_argument("--atol", type=float, default=Tolerance.atol)
    cli.add_argument("--rtol", type=float, default=Tolerance.rtol)
    cli.add_argument("--quantized-atol", type=int, default=Tolerance.quantized_atol)
    args = cli.parse_args()
    tolerance = Tolerance(args.atol, args.rtol, args.quantized_atol)
    reference = f"LiteRT {version('ai-edge-litert')}"
    try:
        model = args.model.read_bytes()
        steps = record(model, args.inputs)
        Case(args.model.name, reference, model, steps, tolerance).write(args.output)
    except (EOFError, OSError, RuntimeError, ValueError) as error:
        raise SystemExit(f"{cli.prog}: {error}") from None
    print(f"Recorded {len(steps)} step(s) in {args.output}")


if __name__ == "__main__":
    main()
