"""A graph's kernels, as they run, for people to read."""

import collections
import itertools
import json
import struct
from typing import Any

import numpy as np

from .._core.graphs import Executable, operand_count
from .._dtypes import dtype_named

Data = dict[str, Any]

_PREFIXES = {"argument": "arg", "captured": "closed", "constant": "const", "temporary": "t"}
_VALUE_COUNTS = {"cast": 1, "bitcast": 1, "real": 1, "imag": 1, "complex": 2, "select": 3}
_TITLES = {"indirect_map": "map", "fused_gemm": "gemm"}
_INFIX = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/", "pow": "**"}


def as_text(executable: Executable) -> str:
    graph = _Speller(executable.optimized())
    arguments = ", ".join(graph.declare(view) for view in graph.data["arguments"])
    lines = [f"graph({arguments}) on {executable.device}:"]
    for node in graph.data["nodes"]:
        title, *statements = graph.kernel(node)
        lines.append(f"  {', '.join(map(graph.declare, node['outputs']))} = {title}")
        lines += [f"      {statement}" for statement in statements]
    lines.append(f"  return {', '.join(map(graph.name, graph.data['results']))}".rstrip())
    return "\n".join(lines)


def as_dot(executable: Executable) -> str:
    graph = _Speller(executable.optimized())
    lines = ["digraph numkern {", "  node [shape=box, fontname=monospace];"]
    # By block, the DOT node that wrote it last.
    sources: dict[int, str] = {}

    def connect(view: Data, target: str) -> None:
        if view["block"] not in sources:
            sources[view["block"]] = graph.name(view)
            lines.append(f"  {graph.name(view)} [shape=ellipse];")
        label = json.dumps(f"{view['dtype']}{view['shape']}")
        lines.append(f"  {sources[view['block']]} -> {target} [label={label}];")

    for i, node in enumerate(graph.data["nodes"]):
        label = "".join(f"{line}\\l" for line in graph.kernel(node))
        lines.append(f'  kernel{i} [label="{label}"];')
        for view in node["inputs"]:
            connect(view, f"kernel{i}")
        sources |= {view["block"]: f"kernel{i}" for view in node["outputs"]}
    for i, view in enumerate(graph.data["results"]):
        lines.append(f"  result{i} [shape=ellipse];")
        connect(view, f"result{i}")
    return "\n".join([*lines, "}"])


class _Speller:
    def __init__(self, data: Data) -> None:
        self.data = data

    def name(self, view: Data) -> str:
        return f"{_PREFIXES[self.data['blocks'][view['block']]['role']]}{view['block']}"

    def declare(self, view: Data) -> str:
        return f"{self.name(view)}: {view['dtype']}{view['shape']}"

    def operand(self, view: Data) -> str:
        offset = view["offset"] // dtype_named(view["dtype"]).itemsize
        return f"{self.name(view)}@{offset}" if offset else self.name(view)

    def kernel(self, node: Data) -> list[str]:
        """The call, then the statements of its program."""
        ((kind, fields),) = node["operation"].items()
        operands = [self.operand(view) for view in node["inputs"]]
        if kind == "rows":
            return [f"rows({', '.join(operands)})", *self.row_statements(fields, operands, node)]
        options = [
            f"{name}={value}"
            for name, field in fields.items()
            for name, value in (field.items() if name == "window" else [(name, field)])
            if value not in (False, "none", "full")
            and not isinstance(value, dict)
            and name != "sources"
        ]
        if kind == "indirect_map":
            operands = _indirect_inputs(operands, fields["sources"])
        lines = [f"{_TITLES.get(kind, kind)}({', '.join(operands + options)})"]
        if kind == "fused_gemm":
            operands = ["product", *operands[2:]]
        if program := fields.get("program", fields.get("element", fields.get("tail"))):
            words = [f"word{i}" for i in range(fields.get("words", 0))]
            targets = [self.operand(view) for view in node["outputs"]]
            if kind == "reduce":
                targets = ["term", "term2"][: len(program["outputs"])]
            lines += self.statements(program, operands + words, targets, node)
        if len(fields.get("finish", {}).get("instructions", ())) > 1:
            results = [self.operand(view) for view in node["outputs"]]
            has_moments = len(results) > len(fields["element"]["outputs"])
            totals = (
                ["mean", "squared_deviations"] if has_moments else [fields["reduction"], "sum2"]
            )
            lines += self.statements(fields["finish"], totals, results, node)
        return lines

    def row_statements(self, fields: Data, inputs: list[str], node: Data) -> list[str]:
        """Spells each total as a function of its term."""
        instructions = list(fields["program"]["instructions"])
        for position, instruction in enumerate(instructions):
            if instruction["kind"] == "input" and instruction["args"][0] >= len(inputs):
                fold = fields["folds"][instruction["args"][0] - len(inputs)]
                instructions[position] = {
                    **instruction,
                    "kind": f"row_{fold['reduction']}",
                    "args": [fold["term"]],
                }
        program = {**fields["program"], "instructions": instructions}
        return self.statements(program, inputs, list(map(self.operand, node["outputs"])), node)

    def statements(
        self, program: Data, inputs: list[str], targets: list[str], node: Data
    ) -> list[str]:
        """Names only the values that are used more than once."""
        instructions = program["instructions"]
        arguments = [i["args"][: _value_count(i)] for i in instructions]
        uses = collections.Counter([*(a for args in arguments for a in args), *program["outputs"]])
        lines: list[str] = []
        values: list[str] = []
        for position, (instruction, args) in enumerate(zip(instructions, arguments, strict=True)):
            value = self.value(instruction, [values[a] for a in args], inputs, node)
            if args and uses[position] > 1:
                lines.append(f"v{len(lines)} = {value}")
                value = f"v{len(lines) - 1}"
            values.append(value)
        outputs = zip(targets, program["outputs"], strict=True)
        return lines + [f"{target} = {values[output]}" for target, output in outputs]

    def value(self, instruction: Data, args: list[str], inputs: list[str], node: Data) -> str:
        slot = instruction["args"][0]
        match instruction["kind"]:
            case "input":
                return inputs[int(slot)]
            case "scalar":
                scalar = node["scalars"][slot]
                if scalar["kind"] != "constant":
                    return f"scalar{scalar['source']}"
                return _number(scalar["bits"], instruction["dtype"])
            case "constant":
                return _number(instruction["bits"], instruction["dtype"])
            case "apply" if instruction["op"] in _INFIX:
                return f"({args[0]} {_INFIX[instruction['op']]} {args[1]})"
        names = {"cast": instruction["dtype"], "select": "where", "apply": instruction["op"]}
        return f"{names.get(instruction['kind'], instruction['kind'])}({', '.join(args)})"


def _indirect_inputs(operands: list[str], sources: list[Data]) -> list[str]:
    """An input in pieces is `{a|b}`, and a gathered one is `table[indices]`."""
    inputs = []
    pairs = zip(operands, sources, strict=True)
    for _, group in itertools.groupby(pairs, lambda pair: pair[1]["input"]):
        names, (first, *others) = zip(*group, strict=True)
        if first["role"] == "table":
            inputs.append(f"{names[0]}[{names[1]}]")
        else:
            inputs.append(f"{{{'|'.join(names)}}}" if others else names[0])
    return inputs


def _number(bits: int, dtype: str) -> str:
    return str(np.frombuffer(struct.pack("=Q", bits), dtype)[0])


def _value_count(instruction: Data) -> int:
    if instruction["kind"] == "apply":
        return operand_count(instruction["op"])
    return _VALUE_COUNTS.get(instruction["kind"], int(instruction["kind"].startswith("row_")))
