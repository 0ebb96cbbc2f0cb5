"""Writes a model as int8 ONNX: `python -m trimetric.models.convert ROLE SOURCE_FOLDER TARGET_FOLDER`.

It runs as a process of its own, because the exporters take gigabytes and reconfigure logging.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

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


if __name__ == "__main__":
    convert(cast(Role, sys.argv[1]), sys.argv[2], Path(sys.argv[3]))
