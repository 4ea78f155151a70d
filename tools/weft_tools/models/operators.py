"""One case for each operator that is not a recurrent layer."""

from collections.abc import Iterator

import numpy as np

from weft_tools.cases import Case
from weft_tools.models import control_flow
from weft_tools.operators import OPERATORS, random_case


def cases() -> Iterator[tuple[str, Case]]:
    for name in OPERATORS:
        drawn = (random_case(name, 0, number) for number in range(24))
        yield name.lower(), max((case for case in drawn if isinstance(case, Case)), key=_merit)
    yield from control_flow.cases()


def _merit(case: Case) -> tuple[bool, int, int]:
    """Prefers a small case of few files, whose result is varied enough to show a mistake."""
    arrays = [array for step in case.steps for array in (*step.inputs, *step.outputs)]
    small = len(case.model) + sum(array.nbytes for array in arrays) < 4000
    result = case.steps[0].outputs[0].ravel()
    changes = np.count_nonzero(result[1:] != result[:-1])
    return small, min(int(changes), 4), -len(arrays)
