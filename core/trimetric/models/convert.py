"""Writes a model as int8 ONNX. Only the process of `prepare.py` imports this."""

from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from onnxruntime.quantization import QuantType, quantize_dynamic

from trimetric.models.networks import Network
from trimetric.models.profiles import Role


def convert(role: Role, source: str, target: Path) -> None:
    network = Network(role, source)
    network.tokenizer.save(str(target / "tokenizer.json"))
    ids = torch.tensor([network.tokenizer.encode("A sentence to trace the network with.").ids])
    with TemporaryDirectory(dir=target) as scratch:
        exported = str(Path(scratch, "float.onnx"))
        torch.onnx.export(
            network,
            (ids, torch.zeros_like(ids)),
            exported,
            input_names=["ids", "segments"],
            dynamic_axes={"ids": {1: "length"}, "segments": {1: "length"}},
            opset_version=17,
            dynamo=False,
        )
        quantize_dynamic(
            exported,
            target / "model.onnx",
            op_types_to_quantize=["MatMul"],
            weight_type=QuantType.QInt8,
            per_channel=True,
            reduce_range=True,  # full-range weights overflow on processors without VNNI
            use_external_data_format=True,
        )
