"""Alters a whole batch of pictures on its own device, as other sensors, heights and headings would show them."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F


def augmented(pixels: Tensor, size: int) -> Tensor:
    """(pictures, side, side, 3) uint8 -> (pictures, size, size, 3) from 0 to 255."""

    def between(low: float, high: float, channels: int = 1) -> Tensor:
        return low + (high - low) * torch.rand(len(pixels), channels, 1, 1, device=pixels.device)

    def at_times(share: float) -> Tensor:
        return between(0, 1) < share

    angle = math.pi / 2 * (between(0, 4).floor() + between(-0.5, 0.5) * at_times(0.3))
    span = (between(math.log(0.45), math.log(1.6)) * at_times(0.7)).exp()  # above 1, the picture is mirrored outwards
    mirror, (x, y) = 1 - 2 * at_times(0.5).float(), (between(-1, 1) * (1 - span).abs() for _ in range(2))
    cos, sin = span * angle.cos(), span * angle.sin()
    turn = torch.cat([mirror * cos, -sin, x, mirror * sin, cos, y], 1).reshape(-1, 2, 3)
    grid = F.affine_grid(turn, [len(pixels), 3, size, size], align_corners=False)
    image = F.grid_sample(pixels.permute(0, 3, 1, 2).float(), grid, "bicubic", "reflection", align_corners=False)

    near, far = (F.avg_pool2d(image, side, 1, side // 2, count_include_pad=False) for side in (3, 5))
    soft = near.lerp(far, 1 / 3)
    image = image.lerp(soft, between(-0.8, 1) * at_times(0.6))
    image = image.lerp(image.mean(1, keepdim=True), between(-0.5, 0.6) * at_times(0.8))
    image = image.lerp(image.mean((1, 2, 3), keepdim=True), between(-0.4, 0.4) * at_times(0.8))
    image = image * (1 + (between(-0.25, 0.3) + between(-0.08, 0.08, 3)) * at_times(0.8))
    return (image + torch.randn_like(image) * between(0, 5) * at_times(0.3)).clamp(0, 255).permute(0, 2, 3, 1)


def pasted(pixels: Tensor) -> tuple[Tensor, Tensor]:
    """Half of the pictures get a corner of the one before. Also returns where, as (pictures, size, size)."""
    count, size = pixels.shape[:2]
    reach, flipped, chosen = torch.rand(3, count, 2, 1, device=pixels.device)
    along = torch.linspace(0, 1, size, device=pixels.device)
    inside = torch.where(flipped < 0.5, along, 1 - along) < 0.35 + 0.5 * reach  # (pictures, 2, size)
    foreign = inside[:, 0, :, None] & inside[:, 1, None] & (chosen[:, :1] < 0.5)
    return torch.where(foreign[..., None], pixels.roll(1, 0), pixels), foreign.float()
