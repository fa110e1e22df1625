"""Builds an ONNX model from calls with PyTorch's functional names, for ONNX Runtime to run."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any


@dataclass
class Value:
    model: "Model"
    name: str
    # Only the batch and the channels, which is all that a network asks for.
    shape: tuple[int, ...]

    def mean(self, axes: tuple[int, ...]) -> "Value":
        return self.model.node("ReduceMean", self, axes=axes, keepdims=0)


class Model:
    def __init__(self) -> None:
        self.onnx = import_module("onnx")
        self.nodes: list[Any] = []
        self.weights: list[Any] = []

    def weight(self, values: Any) -> Value:
        name = f"weight{len(self.weights)}"
        self.weights.append(self.onnx.numpy_helper.from_array(values, name))
        return Value(self, name, values.shape[:2])

    def node(self, kind: str, *inputs: Value, channels: int = 0, **attributes: Any) -> Value:
        name, names = f"value{len(self.nodes)}", [value.name for value in inputs]
        self.nodes.append(self.onnx.helper.make_node(kind, names, [name], **attributes))
        return Value(self, name, (inputs[0].shape[0], channels or inputs[0].shape[1]))

    def conv_norm(self, x: Value, w: Value, *norm: Value, stride: int, padding: int) -> Value:
        """ONNX Runtime folds the batch norm into the filter itself."""
        mean, var, scale, bias = norm
        window = {"strides": [stride] * 2, "pads": [padding] * 4}
        x = self.node("Conv", x, w, channels=w.shape[0], **window)
        return self.node("BatchNormalization", x, scale, bias, mean, var)

    def add(self, a: Value, b: Value) -> Value:
        return self.node("Add", a, b)

    def relu(self, x: Value) -> Value:
        return self.node("Relu", x)

    def max_pool2d(self, x: Value, kernel: int, stride: int, padding: int) -> Value:
        return self.node(
            "MaxPool", x, kernel_shape=[kernel] * 2, strides=[stride] * 2, pads=[padding] * 4
        )

    def linear(self, x: Value, w: Value, bias: Value) -> Value:
        return self.node("Gemm", x, w, bias, channels=w.shape[0], transB=1)

    def bind(self, runtime: Any, forward: Callable[[Value], Value], x: Any) -> Callable[[], Any]:
        """The call that runs `forward` on `x`, with all optimisations and numkern's threads."""
        helper, float32 = self.onnx.helper, self.onnx.TensorProto.FLOAT
        y = forward(Value(self, "x", x.shape[:2]))
        graph = helper.make_graph(
            self.nodes,
            "network",
            [helper.make_tensor_value_info("x", float32, x.shape)],
            [helper.make_tensor_value_info(y.name, float32, None)],
            self.weights,
        )
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=8)
        options = runtime.SessionOptions()
        options.intra_op_num_threads = import_module("numkern").get_num_threads()
        session = runtime.InferenceSession(
            model.SerializeToString(), options, providers=["CPUExecutionProvider"]
        )
        return lambda: session.run(None, {"x": x})[0]
