"""Between PyTorch networks and model files."""

import json
import logging
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import onnx
import torch
from onnxscript import optimizer, rewriter
from torch import Tensor, nn

from scarline.errors import InputError
from scarline.spread.model import CARD_KEY, UNSEALED, sealed


def to_onnx(network: nn.Module, examples: dict[str, Tensor], free_axes: Sequence[Any]) -> onnx.ModelProto:
    """Export a network that returns probabilities. `free_axes` gives each input's variable sizes."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            network.eval(),
            tuple(examples.values()),
            input_names=list(examples),
            output_names=["probability"],
            dynamic_shapes=tuple(free_axes),
            optimize=False,
            verbose=False,
        )
    assert program is not None
    # The stock optimiser would fold and merge weights, whose names training needs to take them up again.
    optimizer.fold_constants(program.model, onnx_shape_inference=True, input_size_limit=8)
    rewriter.rewrite(program.model)
    optimizer.remove_unused_nodes(program.model)
    model = program.model_proto
    graph = model.graph
    del graph.value_info[:]
    kept = {tensor.name for tensor in graph.initializer}
    for name, weight in network.state_dict().items():
        if name not in kept:  # small ones are folded even so
            graph.initializer.append(onnx.numpy_helper.from_array(weight.numpy(), name))
    nodes = [node for holder in (graph, *model.functions) for node in holder.node]
    parts: list[Any] = [model, graph, *nodes, *graph.input, *graph.output, *graph.initializer]
    for part in parts:
        del part.metadata_props[:]  # stack traces, with the paths of the machine that trained it
    return model


def with_card(model: onnx.ModelProto, card: dict[str, Any]) -> bytes:
    del model.metadata_props[:]
    model.metadata_props.add(key=CARD_KEY, value=json.dumps(card | {"sha256": UNSEALED}, allow_nan=False))
    return sealed(model.SerializeToString())


def read_onnx(path: Path) -> onnx.ModelProto:
    return onnx.load_model_from_string(path.read_bytes())


def load_weights(network: nn.Module, path: Path, prefix: str) -> None:
    """Fill `network` with the weights in a model file whose names start with `prefix`."""
    stored = {tensor.name: tensor for tensor in read_onnx(path).graph.initializer}
    weights = network.state_dict()
    for name, weight in weights.items():
        if not weight.is_floating_point():
            continue  # a counter, which prediction does not need
        tensor = stored.get(prefix + name)
        if tensor is None or tuple(tensor.dims) != weight.shape or tensor.data_location:
            raise InputError(f"The weights in {path} do not fit this network. Train the model again.")
        weights[name] = torch.tensor(onnx.numpy_helper.to_array(tensor))
    network.load_state_dict(weights)
