"""Groups a run's rows, for the manual's table and its chart."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from statistics import geometric_mean
from typing import Any

# A row belongs to the first family whose pattern matches the start of its name.
PATTERNS = {
    "Complex formulas": r"complex ",
    "Unary functions, 2^16": r"\w+ float\d+ 2\^16",
    "Unary functions, large": r"\w+ float\d+ 2\^\d+$",
    "Unary functions, large, out=": r"\w+ float\d+ 2\^",
    "Special functions": r"special ",
    "Sorting, searching": r"(arg|search)?sort|median|top ",
    "Selection, sums by index": r"x\[|bincount|add\.at",
    "Fourier transforms": r"i?r?fft",
    "Arithmetic, masks, casts": r"(add|clip|relu|greater|where|astype)(?!.* out=)",
    "Arithmetic, out=": r"add|clip|relu",
    "Transposing copies": r"transposing|NCHW to",
    "Reductions": r"(a?sum|max|argmax|var) (all|axis)",
    "Softmax, cumulative sums": r"(softmax|cumulative)(?!.* out=)",
    "Softmax, cumulative sums, out=": r"softmax|cumulative",
    "Products, float": r"gemm b?float",
    "Products, complex": r"gemm complex",
    "Products, integer": r"gemm",
    "Factorisations, batches": r"linalg \w+ 2\^",
    "Factorisations, large": r"linalg",
    "Einsum": r"einsum",
    "Convolution, forward": r"conv forward",
    "Convolution, backward": r"conv",
    "Depthwise convolution": r"depthwise",
    "Attention": r"attention",
    "Pooling": r"(max|avg) pool",
    "Batch norm": r"batch norm",
    "Layer norm": r"(layer|rms) norm",
    "Dropout": r"dropout",
    "Linear, bias, loss": r"linear|bias|cross entropy",
    "Random numbers": r"random",
    "Quantization": r"(de)?quantize",
    "Compiled networks": r"compile (?i:resnet|cnn)",
    "Compiled formulas": r"compile",
    "Calls on 16 values": r"small",
    "Transfers": r"upload|download",
    "Other": r"",
}


@dataclass(frozen=True)
class Family:
    name: str
    # By the row's name.
    ratios: dict[str, float]

    @property
    def mean(self) -> float:
        return geometric_mean(self.ratios.values())

    @property
    def lowest(self) -> str:
        return min(self.ratios, key=self.ratios.__getitem__)


def group(records: Iterable[Mapping[str, Any]]) -> list[Family]:
    """Leaves out the rows with no ratio. Of two with one name, the later counts."""
    families = {name: Family(name, {}) for name in PATTERNS}
    for row, ratio in {record["name"]: record["ratio"] for record in records}.items():
        if ratio is not None:
            name = next(name for name, pattern in PATTERNS.items() if re.match(pattern, row))
            families[name].ratios[row] = ratio
    return [family for family in families.values() if family.ratios]


def ratio_cell(ratio: float) -> str:
    """In Markdown, with a loss in bold."""
    return f"**{ratio:.2f}**" if round(ratio, 2) < 1 else f"{ratio:.2f}"


def table(families: list[Family]) -> str:
    lines = ["| Family | Rows | Geometric mean | Lowest | Lowest row |", "|---|---|---|---|---|"]
    lines += [
        f"| {family.name} | {len(family.ratios)} | {ratio_cell(family.mean)} "
        f"| {ratio_cell(family.ratios[family.lowest])} | {family.lowest} |"
        for family in families
    ]
    return "\n".join(lines)
