"""Gives every kind of Ultralytics detection head one output layout."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from rsic_core.errors import InputError
from rsic_core.models.ultralytics_setup import OBB, YOLO, Detect, RTDETRDecoder, process_unchanged


class Candidates(nn.Module):
    """(1, rows, columns, 3) uint8 -> (candidates, 7): centre x, centre y, width, height, angle, confidence, class."""

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network, self.oriented = network, isinstance(network.model[-1], OBB)
        labels, stride = [str(name) for name in network.names.values()], max(32, int(network.stride.max()))
        self.facts = {"labels": labels, "oriented": self.oriented, "stride": stride}

    def forward(self, pixels: Tensor) -> Tensor:
        head = self.network.model[-1]
        output = self.network(pixels.permute(0, 3, 1, 2).float() / 255)
        rows = (output[0] if isinstance(output, tuple) else output)[0]  # segmentation adds its masks
        if isinstance(head, RTDETRDecoder):
            box, scored = rows[:, :4].reshape(-1, 2, 2) * torch._shape_as_tensor(pixels)[[2, 1]].to(rows), rows[:, 4:6]
        elif head.end2end:
            corners = torch.cat([(rows[:, :2] + rows[:, 2:4]) / 2, rows[:, 2:4] - rows[:, :2]], 1)
            box, scored = rows[:, :4] if self.oriented else corners, rows[:, 4:6]
        else:
            rows = rows.T
            confidence, label = rows[:, 4 : 4 + len(self.network.names)].max(1)
            box, scored = rows[:, :4], torch.stack([confidence, label.float()], 1)
        return torch.cat([box.reshape(-1, 4), rows[:, -1:] * float(self.oriented), scored], 1)


def load_candidates(path: Path, fuse: bool = True) -> Candidates:
    try:
        with process_unchanged():
            network = YOLO(path).model.float().eval()
            network = network.fuse(verbose=False) if fuse else network
    except Exception as error:  # unpickling a stranger's file fails in many ways
        raise InputError(f"{path.name} cannot be loaded as Ultralytics weights.") from error
    head = network.model[-1]
    if not isinstance(head, Detect | RTDETRDecoder):
        raise InputError(f"{path.name} is not a detector: it gives no boxes.")
    head.export, head.dynamic, head.format = True, True, "onnx"
    return Candidates(network)
