"""The transformer as an ONNX graph. Its makers publish only the weights."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from viewmatch.arrays import Floats

WIDTH, HEADS, LAYERS = 384, 6, 12
LARGEST_WEIGHT = 63
"""Seven bits. Without VNNI, x86 adds pairs of products in 16 bits, which eight would overflow."""
_FUSED = "com.microsoft"


def transformer(weights: Mapping[str, Floats], quantized: bool = True) -> bytes:
    """From `embedded`, (1, tokens, WIDTH), to `tokens` of the same shape."""
    graph, x = _Graph(weights, quantized), "embedded"
    for number in range(LAYERS):
        layer = f"encoder.layer.{number}"
        normed = graph.norm(x, f"{layer}.norm1")
        heads = [graph.linear(normed, f"{layer}.attention.attention.{part}") for part in ("query", "key", "value")]
        attended = graph.node("MultiHeadAttention", *heads, domain=_FUSED, num_heads=HEADS)
        x = graph.node("Add", x, graph.linear(attended, f"{layer}.attention.output.dense", f"{layer}.layer_scale1"))
        hidden = graph.node("Gelu", graph.linear(graph.norm(x, f"{layer}.norm2"), f"{layer}.mlp.fc1"), domain=_FUSED)
        x = graph.node("Add", x, graph.linear(hidden, f"{layer}.mlp.fc2", f"{layer}.layer_scale2"))
    first, last = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, (1, "tokens", WIDTH))
        for name in ("embedded", graph.norm(x, "layernorm"))
    )
    return helper.make_model(
        helper.make_graph(graph.nodes, "dinov2", [first], [last], graph.constants),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)],
        ir_version=8,
    ).SerializeToString()


class _Graph:
    """Each method adds an operation, and returns the name of its result."""

    def __init__(self, weights: Mapping[str, Floats], quantized: bool) -> None:
        self._weights, self._quantized = weights, quantized
        self.nodes: list[Any] = []
        self.constants: list[TensorProto] = []

    def node(self, operator: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        self.nodes.append(helper.make_node(operator, names, [result := f"result{len(self.nodes)}"], **attributes))
        return result

    def norm(self, x: str, name: str) -> str:
        gain, bias = self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
        return self.node("LayerNormalization", x, gain, bias, epsilon=1e-6)

    def linear(self, x: str, name: str, layer_scale: str | None = None) -> str:
        gain = self._weights[f"{layer_scale}.lambda1"] if layer_scale else np.float32(1)
        matrix, bias = self._weights[f"{name}.weight"].T * gain, self._weights[f"{name}.bias"] * gain
        if not self._quantized:
            return self.node("Add", self.node("MatMul", x, matrix), bias)
        steps = abs(matrix).max(axis=0) / LARGEST_WEIGHT + np.float32(1e-20)
        codes = np.round(matrix / steps).astype(np.int8)
        return self.node("DynamicQuantizeMatMul", x, codes, steps, "", bias, domain=_FUSED)

    def _constant(self, values: np.ndarray) -> str:
        self.constants.append(numpy_helper.from_array(values, name := f"constant{len(self.constants)}"))
        return name
