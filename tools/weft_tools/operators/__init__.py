"""Seeded random models of one operator each, with LiteRT's results."""

import numpy as np

from weft_tools import Array
from weft_tools.cases import Case, Step
from weft_tools.isolation import Failure, isolated
from weft_tools.operators import elementwise, movement, products, reductions
from weft_tools.operators.draw import Draw
from weft_tools.runners.litert import LiteRT

OPERATORS = {
    name: (generate, kinds.split())
    for family in (elementwise, movement, products, reductions)
    for names, generate, kinds in family.FAMILY
    for name in names.split()
}


def random_case(name: str, seed: int, number: int) -> Case | Failure:
    """A Failure is LiteRT's."""
    generate, kinds = OPERATORS[name]
    rng = np.random.default_rng([seed, number, *name.encode()])
    draw = Draw(name, kinds[number % len(kinds)], rng)
    generate(draw)
    model = draw.graph.serialize()

    def run(kernels: str) -> list[list[Array]]:
        runner = LiteRT(model, kernels=kernels)
        return [runner.run(draw.inputs) for _ in range(draw.runs)]

    source, results = "LiteRT's reference kernels", isolated(lambda: run("BUILTIN_REF"))
    if isinstance(results, Failure):
        source = "LiteRT's builtin kernels"
        results = isolated(lambda: run("BUILTIN_WITHOUT_DEFAULT_DELEGATES"))
    if isinstance(results, Failure):
        return results

    # A converter would have declared the results' shapes.
    for index, y in zip(draw.graph.outputs, results[0], strict=True):
        draw.graph.tensors[index].shape = list(y.shape)
    steps = [Step(draw.inputs, outputs) for outputs in results]
    return Case(f"{name} on {draw.kind}", source, draw.graph.serialize(), steps, draw.tolerance)
