"""Rewriting a frozen backbone for x86 processors, without the minutes that `torch.compile` takes.

Batch norm and layer scale are folded into the weights before them, the weights are packed once for oneDNN,
and each activation or residual sum runs inside the convolution or matrix product that feeds it.
"""

from collections.abc import Callable
from operator import add, iadd, mul
from typing import Any

import torch
from torch import Tensor, fx, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from vidseq.features.backbone import Backbone

_ACTIVATIONS: dict[Any, str] = {nn.ReLU: "relu", nn.GELU: "gelu", nn.SiLU: "swish"}
_FUNCTIONS: dict[Any, str] = {nn.functional.relu: "relu", nn.functional.gelu: "gelu"}
_NO_OPS = (nn.Identity, nn.Dropout)
_onednn = torch.ops.mkldnn


class _Tracer(fx.Tracer):
    traced_func_name = "features"

    def is_leaf_module(self, module: nn.Module, name: str) -> bool:
        return super().is_leaf_module(module, name) and not module._forward_hooks


class _Packed(nn.Module):
    """A convolution or linear layer, with what follows it."""

    def __init__(
        self, layer: nn.Conv2d | nn.Linear, activation: str, input_shape: torch.Size, dtype: torch.dtype
    ) -> None:
        super().__init__()
        self.activation = activation
        self.variant = "none" if activation == "gelu" else ""
        self.bias = None if layer.bias is None else layer.bias.detach().to(dtype)
        weight = layer.weight.detach().to(dtype)
        self.geometry = None
        if isinstance(layer, nn.Conv2d):
            self.geometry = (layer.padding, layer.stride, layer.dilation, layer.groups)
            weight = weight.contiguous(memory_format=torch.channels_last)
            self.packed = _onednn._reorder_convolution_weight(weight, *self.geometry, list(input_shape))
        else:
            self.packed = _onednn._reorder_linear_weight(weight, input_shape[:-1].numel())

    def forward(self, x: Tensor, residual: Tensor | None = None) -> Tensor:
        if self.geometry is None:
            if residual is None:
                return _onednn._linear_pointwise(x, self.packed, self.bias, self.activation, [], self.variant)
            return _onednn._linear_pointwise.binary(x, residual.contiguous(), self.packed, self.bias, "add")
        operands = (self.packed, self.bias, *self.geometry)
        if residual is None:
            return _onednn._convolution_pointwise(x, *operands, self.activation, [], self.variant)
        after = None if self.activation == "none" else self.activation
        return _onednn._convolution_pointwise.binary(x, residual, *operands, "add", None, after, [], self.variant)


def _attention(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    """At a few hundred tokens, plain products are twice as fast as torch's fused CPU kernel."""
    return ((q * q.shape[-1] ** -0.5) @ k.transpose(-1, -2)).softmax(-1) @ v


def fuse(backbone: Backbone, example: Tensor, batch_size: int, dtype: torch.dtype) -> Callable[[Tensor], list[Tensor]]:
    """`backbone.features` for batches of images like `example` (1, 3, H, W). Raises if it cannot be had."""
    graph = fx.GraphModule(backbone, _Tracer().trace(backbone))
    shapes, expected = _run(graph, example)
    for node in list(graph.graph.nodes):
        if isinstance(_module(graph, node), _NO_OPS) or node.target is torch._assert:
            _bypass(node, node.args[0])
        elif node.target is nn.functional.scaled_dot_product_attention and dtype == torch.bfloat16:
            unmasked = len(node.args) == 3 and not any(node.kwargs.values())
            if unmasked:
                node.target, node.kwargs = _attention, {}
    for k, node in enumerate(list(graph.graph.nodes)):
        layer = None if node._erased else _module(graph, node)
        plain = type(layer) is nn.Conv2d and layer.padding_mode == "zeros" and not isinstance(layer.padding, str)
        # In float32, and above all without AVX-512, torch's own matrix product beats oneDNN's.
        if plain or (type(layer) is nn.Linear and dtype != torch.float32):
            graph.add_module(f"packed{k}", _absorb(graph, node, layer, shapes, batch_size, dtype))
            node.target = f"packed{k}"
    graph.graph.eliminate_dead_code(lambda node: node.op != "get_attr")
    graph.delete_all_unused_submodules()
    graph.recompile()
    for found, wanted in zip(graph.to(dtype)(example.to(dtype)), expected, strict=True):
        if not torch.cosine_similarity(found.flatten(), wanted.flatten(), 0) > 0.98:
            raise ArithmeticError("the rewritten backbone disagrees with the original")
    return graph


def _absorb(
    graph: fx.GraphModule, node: fx.Node, layer: Any, shapes: dict, batch_size: int, dtype: torch.dtype
) -> _Packed:
    """Take over the steps that alone use this layer's output, as far as oneDNN can do them."""
    first, *rest = shapes[node.args[0]]
    if isinstance(norm := _module(graph, _next(node)), nn.BatchNorm2d) and isinstance(layer, nn.Conv2d):
        layer = fuse_conv_bn_eval(layer, norm)
        _bypass(_next(node), node)
    if (step := _next(node)) and step.target is mul and isinstance(layer, nn.Linear):
        scale = step.args[1]
        if getattr(scale, "op", None) == "get_attr" and shapes[scale] == layer.weight.shape[:1]:
            layer = _scaled(layer, graph.get_parameter(scale.target))
            _bypass(step, node)
    if (step := _next(node)) and step.target in (add, iadd):
        other = step.args[1] if step.args[0] is node else step.args[0]
        if other is not node and shapes.get(other) == shapes[node]:
            step.prepend(node)  # the residual may be computed later than this layer
            node.args = (node.args[0], other)
            _bypass(step, node)
    activation = "none"
    if (step := _next(node)) and (len(node.args) == 1 or isinstance(layer, nn.Conv2d)):
        module = _module(graph, step)
        exact = getattr(module, "approximate", step.kwargs.get("approximate", "none")) == "none"
        name = _ACTIVATIONS.get(type(module)) or _FUNCTIONS.get(step.target)
        if exact and name and (len(node.args) == 1 or name == "relu"):
            activation = name
            _bypass(step, node)
    return _Packed(layer, activation, torch.Size([batch_size * first, *rest]), dtype)


def _scaled(layer: nn.Linear, scale: Tensor) -> nn.Linear:
    scaled = nn.Linear(layer.in_features, layer.out_features, layer.bias is not None, device="meta")
    scaled.weight = nn.Parameter(layer.weight * scale[:, None])
    if layer.bias is not None:
        scaled.bias = nn.Parameter(layer.bias * scale)
    return scaled


def _run(graph: fx.GraphModule, example: Tensor) -> tuple[dict[fx.Node, torch.Size], list[Tensor]]:
    """The shape at every node, and the outputs."""
    shapes = {}

    class Recorder(fx.Interpreter):
        def run_node(self, node: fx.Node) -> Any:
            result = super().run_node(node)
            if isinstance(result, Tensor):
                shapes[node] = result.shape
            return result

    return shapes, Recorder(graph).run(example)


def _module(graph: fx.GraphModule, node: fx.Node | None) -> Any:
    return graph.get_submodule(str(node.target)) if node is not None and node.op == "call_module" else None


def _next(node: fx.Node) -> Any:
    return next(iter(node.users)) if len(node.users) == 1 else None


def _bypass(node: fx.Node, replacement: Any) -> None:
    node.replace_all_uses_with(replacement)
    node.graph.erase_node(node)
