import math
from typing import TYPE_CHECKING

import emulax
from emulax.cli.options import Json, Model
from emulax.cli.printing import (
    print_json,
    print_members,
    print_rows,
    print_scores,
    print_solution,
    print_verdicts,
)
from emulax.errors import listed, printable

if TYPE_CHECKING:
    from emulax.data.schema import Variable


def inspect(model: Model, as_json: Json = False) -> None:
    """Show a model file's variables, settings, scores and parameters."""
    surrogate = emulax.load(model)
    facts, record = surrogate.describe(), surrogate.record
    if as_json:
        print_json(facts)
        return
    if surrogate.kind == "solution":
        ranges = (f"{name} from {low:g} to {high:g}" for name, (low, high) in record.ranges.items())
        print(f"Solution for {listed(surrogate.outputs)} over {listed(ranges, 12)}.")
        print_solution(facts["residuals"], facts["estimates"])
        print_verdicts(surrogate)
        return
    ended = ", ended by its time limit" if record.stopped_by_time else ""
    print(f"Model {record.model}, fitted to {record.rows:,} runs with seed {record.seed}{ended}.")

    def role(name: str, variable: "Variable") -> str:
        shape = [*facts.get("shape", ()), *[variable.channels] * (variable.channels > 0)]
        return f"{name}, {' x '.join(map(str, shape))}" if variable.kind == "field" else name

    print("\nVariables")
    rows = [
        (
            each.name,
            role("input", each),
            each.unit,
            listed(each.labels) or "{:.5g} to {:.5g}".format(*limits),
        )
        for each, limits in zip(surrogate.schema.inputs, record.ranges.values(), strict=True)
    ]
    for each in surrogate.schema.outputs:
        power, failed = facts.get("powers", {}).get(each.name, 1), record.failed[each.name]
        notes = [f"{failed:,} failed runs"] * (failed > 0)
        notes += filter(None, [listed(each.labels), facts.get("supports", {}).get(each.name)])
        notes += [f"modelled as power {power:g}" if power else "modelled as log"] * (power != 1)
        rows.append((each.name, role("output", each), each.unit, ", ".join(notes)))
    rows += [(name, "unused", "", reason) for name, reason in record.unused.items()]
    print_rows(("name", "role", "unit", ""), rows)

    print("\nHeld-out scores")
    print_scores(surrogate.validation)
    print_verdicts(surrogate)

    for member in getattr(surrogate, "members", [surrogate]):
        _print_choice(member)

    print(f"\nParameters: {facts['parameter_count']:,}")
    print_rows(
        ("array", "shape", "count"),
        ((name, tuple(shape), math.prod(shape)) for name, shape in facts["parameters"].items()),
    )


def _print_choice(surrogate: "emulax.Surrogate") -> None:
    shown, record = surrogate.outputs[:4], surrogate.record
    print_members(surrogate)
    if record.candidates and "rmse" in record.candidates[0]:
        print("\nCandidates")
        print_rows(
            ("model", "rows", *(f"rmse of {name}" for name in shown)),
            (
                [each["model"], each["rows"], *map(each["rmse"].get, shown)]
                for each in record.candidates
            ),
        )
    weights = surrogate.parameters().get("weights", [[1]])
    for place, (part, own) in enumerate(zip(record.parts, weights, strict=True)):
        print(f"\nPart {place}: {part.label}, with weight {listed((f'{w:.2g}' for w in own), 4)}")
        print(printable(" ".join(f"{key}={value}" for key, value in vars(part.settings).items())))
