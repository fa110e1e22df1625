"""The rows of neural-network kernels."""

from collections.abc import Callable, Iterator
from functools import partial
from math import prod
from typing import Any, NamedTuple

from comparison.case import Case, Input, Spelling

ORDERS = ("NCHW", "NHWC")


class Conv(NamedTuple):
    """Square, with the padding that keeps the size at stride 1."""

    channels: int
    side: int
    filters: int
    kernel: int
    stride: int
    groups: int = 1


RESNET18 = (
    Conv(3, 224, 64, 7, 2),
    Conv(64, 56, 64, 3, 1),
    *(
        conv
        for width, side in [(64, 56), (128, 28), (256, 14)]
        for conv in [
            Conv(width, side, 2 * width, 3, 2),
            Conv(width, side, 2 * width, 1, 2),
            Conv(2 * width, side // 2, 2 * width, 3, 1),
        ]
    ),
)
DEPTHWISE = (Conv(144, 56, 144, 3, 1, 144), Conv(144, 56, 144, 3, 2, 144))


def _from_nhwc(x: Any) -> Any:
    return x.permute(0, 3, 1, 2) if hasattr(x, "permute") else x.transpose((0, 3, 1, 2))


def images(shape: tuple[int, ...], order: str, seed: int = 0) -> Input:
    if order == "NCHW":
        return Input(shape, seed=seed)
    return Input((shape[0], *shape[2:], shape[1]), seed=seed, view=_from_nhwc)


def size(shape: tuple[int, ...]) -> str:
    return "x".join(map(str, shape))


def layer(
    name: str, inputs: tuple[Input, ...], numkern: Spelling, torch: Spelling, **more: Any
) -> Case:
    return Case(name, inputs, numkern, torch=torch, needs_torch=True, **more)


def convolutions(conv: Conv, batch: int, order: str) -> Iterator[Case]:
    channels, side, filters, kernel, stride, groups = conv
    x_shape = (batch, channels, side, side)
    w_shape = (filters, channels // groups, kernel, kernel)
    y_shape = (batch, filters, side // stride, side // stride)
    x, w, dy = (images(s, order, seed) for seed, s in enumerate([x_shape, w_shape, y_shape]))
    options = {"stride": stride, "padding": kernel // 2, "groups": groups}
    geometry = [stride] * 2, [kernel // 2] * 2, [1, 1], False, [0, 0], groups

    def torch_gradient(index: int) -> Spelling:
        wanted = [index == 0, index == 1, False]
        return lambda torch, *inputs: torch.ops.aten.convolution_backward.default(
            *inputs, None, *geometry, wanted
        )[index]

    def row(direction: str, numkern: Spelling, torch: Spelling) -> Case:
        kind = "conv" if groups == 1 else "depthwise"
        name = f"{kind} {direction} {order} {size(x_shape)} {kernel}x{kernel}/{stride} to {filters}"
        if groups > 1:
            return layer(name, (dy, x, w), numkern, torch, bytes_moved=x.nbytes + dy.nbytes)
        return layer(name, (dy, x, w), numkern, torch, flops=2 * prod(y_shape) * prod(w_shape[1:]))

    yield row(
        "forward",
        lambda nk, dy, x, w: nk.nn.conv2d(x, w, **options),
        lambda torch, dy, x, w: torch.conv2d(x, w, **options),
    )
    yield row(
        "data",
        lambda nk, dy, x, w: nk.nn.conv2d_backward_data(dy, w, x_shape, **options),
        torch_gradient(0),
    )
    yield row(
        "filter",
        lambda nk, dy, x, w: nk.nn.conv2d_backward_filter(dy, x, w_shape, **options),
        torch_gradient(1),
    )


def poolings(shape: tuple[int, ...], order: str, kernel: int) -> Iterator[Case]:
    x, dy = images(shape, order), images((*shape[:2], shape[2] // 2, shape[3] // 2), order, 1)
    padding = (kernel - 1) // 2
    options = {"stride": 2, "padding": padding}
    geometry = [kernel] * 2, [2, 2], [padding] * 2
    label, moved = f"{order} {size(shape)} {kernel}x{kernel}/2", x.nbytes + dy.nbytes

    def forward(mode: str) -> Case:
        name = f"{mode}_pool2d"
        return layer(
            f"{mode} pool {label}",
            (x,),
            lambda nk, x: getattr(nk.nn, name)(x, kernel, **options),
            lambda torch, x: getattr(torch.nn.functional, name)(x, kernel, **options),
            bytes_moved=moved,
        )

    def torch_max_backward(torch: Any, dy: Any, x: Any) -> Callable[[], Any]:
        # PyTorch saves where each maximum was, and numkern looks for it again.
        _, places = torch.nn.functional.max_pool2d(x, kernel, **options, return_indices=True)
        kernel_call = torch.ops.aten.max_pool2d_with_indices_backward.default
        return partial(kernel_call, dy, x, *geometry, [1, 1], False, places)

    yield from map(forward, ("max", "avg"))
    yield layer(
        f"max pool backward {label}",
        (dy, x),
        lambda nk, dy, x: partial(nk.nn.max_pool2d_backward, dy, x, kernel, **options),
        torch_max_backward,
        bytes_moved=moved + x.nbytes,
        staged=True,
    )
    yield layer(
        f"avg pool backward {label}",
        (dy, x),
        lambda nk, dy, x: nk.nn.avg_pool2d_backward(dy, shape, kernel, **options),
        lambda torch, dy, x: torch.ops.aten.avg_pool2d_backward.default(
            dy, x, *geometry, False, True, None
        ),
        bytes_moved=moved,
    )


def batch_norms(shape: tuple[int, ...], order: str) -> Iterator[Case]:
    x, dy, label = images(shape, order), images(shape, order, 1), f"{order} {size(shape)}"
    scale, bias, mean, var = (Input(shape[1:2], low=0.5, seed=seed) for seed in range(4))

    def numkern_backward(nk: Any, dy: Any, x: Any, scale: Any) -> Callable[[], Any]:
        _, *saved = nk.nn.batch_norm_train(x, scale, scale)
        return partial(nk.nn.batch_norm_backward, dy, x, scale, *saved)

    def torch_backward(torch: Any, dy: Any, *inputs: Any) -> Callable[[], Any]:
        # Through autograd, which is how PyTorch reaches cuDNN's kernel.
        leaves = [leaf.detach().requires_grad_() for leaf in (*inputs, inputs[1])]
        y = torch.nn.functional.batch_norm(leaves[0], None, None, *leaves[1:], training=True)
        return partial(torch.autograd.grad, y, leaves, dy, retain_graph=True)

    yield layer(
        f"batch norm train {label}",
        (x, scale, bias),
        lambda nk, *inputs: nk.nn.batch_norm_train(*inputs)[0],
        lambda torch, x, *rest: torch.nn.functional.batch_norm(x, None, None, *rest, training=True),
        bytes_moved=3 * x.nbytes,
    )
    yield layer(
        f"batch norm inference {label}",
        (x, scale, bias, mean, var),
        lambda nk, *inputs: nk.nn.batch_norm_inference(*inputs),
        lambda torch, x, *rest: torch.nn.functional.batch_norm(x, *rest[2:], *rest[:2]),
        bytes_moved=2 * x.nbytes,
    )
    yield layer(
        f"batch norm backward {label}",
        (dy, x, scale),
        numkern_backward,
        torch_backward,
        bytes_moved=5 * x.nbytes,
        staged=True,
    )


def layer_norms(rows: int, length: int) -> Iterator[Case]:
    x, scale, bias = Input((rows, length)), Input((length,), seed=1), Input((length,), seed=2)
    yield layer(
        f"layer norm {rows}x{length}",
        (x, scale, bias),
        lambda nk, *inputs: nk.nn.layer_norm(*inputs),
        lambda torch, x, *rest: torch.nn.functional.layer_norm(x, (length,), *rest),
        bytes_moved=2 * x.nbytes,
    )
    yield layer(
        f"rms norm {rows}x{length}",
        (x, scale),
        lambda nk, *inputs: nk.nn.rms_norm(*inputs),
        lambda torch, x, scale: torch.nn.functional.rms_norm(x, (length,), scale, 1e-6),
        bytes_moved=2 * x.nbytes,
    )


def biases(shape: tuple[int, ...], order: str) -> Iterator[Case]:
    x, label = images(shape, order), f"{order} {size(shape)}"
    yield layer(
        f"bias add {label}",
        (x, Input(shape[1:2])),
        lambda nk, x, bias: nk.nn.add_bias(x, bias, axis=1),
        lambda _, x, bias: x + bias[:, None, None],
        bytes_moved=2 * x.nbytes,
    )
    yield layer(
        f"bias gradient {label}",
        (x,),
        lambda nk, dy: nk.nn.conv2d_backward_bias(dy),
        lambda _, dy: dy.sum((0, 2, 3)),
        bytes_moved=x.nbytes,
    )


def dropouts(shape: tuple[int, ...], order: str) -> Iterator[Case]:
    x, label, p = images(shape, order), f"{order} {size(shape)}", 0.25
    common = {"bytes_moved": 2 * x.nbytes, "staged": True, "random": True}

    def numkern_forward(nk: Any, x: Any) -> Callable[[], Any]:
        rng = nk.random.default_rng(0)
        return lambda: nk.nn.dropout(x, p, rng=rng)[0]

    def numkern_backward(nk: Any, x: Any) -> Callable[[], Any]:
        _, state = nk.nn.dropout(x, p, rng=nk.random.default_rng(0))
        return partial(nk.nn.dropout_backward, x, state)

    def torch_backward(torch: Any, x: Any) -> Callable[[], Any]:
        _, mask = torch.native_dropout(x, p, True)
        return partial(torch.ops.aten.native_dropout_backward.default, x, mask, 1 / (1 - p))

    def torch_forward(torch: Any, x: Any) -> Callable[[], Any]:
        return partial(torch.dropout, x, p, True)

    yield layer(f"dropout {label}", (x,), numkern_forward, torch_forward, **common)
    yield layer(f"dropout backward {label}", (x,), numkern_backward, torch_backward, **common)


def linears(batch: int, inputs: int, outputs: int) -> Iterator[Case]:
    x, w = Input((batch, inputs)), Input((outputs, inputs), seed=1)
    dy, y = Input((batch, outputs), seed=2), Input((batch, outputs), seed=3)
    label, flops = f"relu {batch}x{inputs} to {outputs}", 2 * batch * inputs * outputs
    yield layer(
        f"linear {label}",
        (x, w, Input((outputs,))),
        lambda nk, *inputs: nk.nn.linear(*inputs, activation="relu"),
        lambda torch, *inputs: torch.nn.functional.linear(*inputs).relu_(),
        flops=flops,
    )
    yield layer(
        f"linear backward input {label}",
        (dy, y, w),
        lambda nk, dy, y, w: nk.nn.linear_backward_input(dy, w, y=y, activation="relu"),
        lambda torch, dy, y, w: torch.ops.aten.threshold_backward.default(dy, y, 0) @ w,
        flops=flops,
    )
    yield layer(
        f"linear backward weight {label}",
        (dy, y, x),
        lambda nk, dy, y, x: nk.nn.linear_backward_weight(dy, x, y=y, activation="relu"),
        lambda torch, dy, y, x: torch.ops.aten.threshold_backward.default(dy, y, 0).T @ x,
        flops=flops,
    )
    yield layer(
        f"linear backward bias {label}",
        (dy, y),
        lambda nk, dy, y: nk.nn.linear_backward_bias(dy, y=y, activation="relu"),
        lambda torch, dy, y: torch.ops.aten.threshold_backward.default(dy, y, 0).sum(0),
        bytes_moved=2 * dy.nbytes,
    )


def cross_entropies(rows: int, classes: int) -> Iterator[Case]:
    inputs = Input((rows, classes), low=-4, high=4), Input((rows,), "int64", 0, classes)

    def torch_backward(torch: Any, logits: Any, labels: Any) -> Callable[[], Any]:
        # PyTorch saves the log-probabilities, and numkern finds them again.
        leaf = logits.detach().requires_grad_()
        loss = torch.nn.functional.cross_entropy(leaf, labels)
        return partial(torch.autograd.grad, loss, leaf, retain_graph=True)

    yield layer(
        f"cross entropy {rows}x{classes}",
        inputs,
        lambda nk, *inputs: nk.nn.cross_entropy(*inputs),
        lambda torch, *inputs: torch.nn.functional.cross_entropy(*inputs),
        bytes_moved=inputs[0].nbytes,
    )
    yield layer(
        f"cross entropy backward {rows}x{classes}",
        inputs,
        lambda nk, *inputs: partial(nk.nn.cross_entropy_backward, 1, *inputs),
        torch_backward,
        bytes_moved=2 * inputs[0].nbytes,
        staged=True,
    )


def cases(conv_batches: tuple[int, ...]) -> Iterator[Case]:
    batch = conv_batches[-1]
    shape = (batch, 256, 56, 56)
    for order in ORDERS:
        for conv in (*RESNET18, *DEPTHWISE):
            for conv_batch in conv_batches:
                yield from convolutions(conv, conv_batch, order)
        yield from poolings(shape, order, 3)
        yield from poolings(shape, order, 2)
        for batch_shape in (shape, (8 * batch, 64, 16, 16), (4 * batch, 512, 7, 7)):
            yield from batch_norms(batch_shape, order)
        yield from biases(shape, order)
        yield from dropouts(shape, order)
    yield from layer_norms(128 * batch, 768)
    yield from layer_norms(512 * batch, 4096)
    yield from linears(64 * batch, 1024, 1024)
    yield from cross_entropies(512 * batch, 1000)
