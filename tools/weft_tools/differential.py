"""Compares weft with LiteRT on random models of one operator each."""

import argparse
import sys
from collections import Counter
from pathlib import Path

from weft_tools import LIBWEFT, ROOT
from weft_tools.cases import Case
from weft_tools.isolation import Failure, isolated
from weft_tools.operators import OPERATORS, random_case
from weft_tools.runners.weft import Weft, describe


def disagreement(library: Path, case: Case) -> str | Failure | None:
    def compare() -> str | None:
        weft = Weft(library, case.model, carry_state=True)
        for number, step in enumerate(case.steps):
            if mismatch := case.tolerance.mismatch(weft.run(step.inputs), step.outputs):
                return f"step {number}: {mismatch}"
        return None

    return isolated(compare)


def main() -> int:
    cli = argparse.ArgumentParser("tools/differential", description=__doc__)
    cli.add_argument("--count", type=int, default=2000, help="models in all (default: 2000)")
    cli.add_argument("--seed", type=int, default=0)
    cli.add_argument(
        "--only",
        action="append",
        type=str.upper,
        choices=OPERATORS,
        metavar="OP",
        help="repeatable",
    )
    cli.add_argument("--weft", type=Path, default=LIBWEFT, metavar="LIB")
    cli.add_argument(
        "--keep",
        type=Path,
        default=ROOT / "build/differential",
        metavar="FOLDER",
        help="where disagreements go, as case folders (default: build/differential)",
    )
    cli.add_argument("--verbose", action="store_true", help="also list what LiteRT cannot run")
    args = cli.parse_args()
    print(f"weft {describe(args.weft)}, seed {args.seed}")

    names = args.only or sorted(OPERATORS)
    tally = Counter[str]()
    for index in range(args.count):
        name, number = names[index % len(names)], index // len(names)
        label = f"{name.lower()}_{args.seed}_{number}"
        case = random_case(name, args.seed, number)
        if isinstance(case, Failure):
            tally["crashed" if case.crashed else "refused"] += 1
            if args.verbose:
                print(f"{label}: LiteRT {case}")
        elif problem := disagreement(args.weft, case):
            tally["failed"] += 1
            case.write(args.keep / label)
            print(f"{args.keep / label}: {case.about}: {problem}")
        else:
            tally["passed"] += 1
    print(f"Not compared: LiteRT refused {tally['refused']} and crashed on {tally['crashed']}")
    print(f"{tally['passed']} passed, {tally['failed']} failed")
    return int(tally["failed"] > 0 or tally["passed"] == 0)


if __name__ == "__main__":
    sys.exit(main())
