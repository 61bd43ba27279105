"""The default tracker's network, and differentiable twins of the solvers that the package runs on its output."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

CELL = 4
GRID = 16
REACH = 2
FILTER_STEPS = 4


def layer(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, size, stride, (size - 1) // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs))


def doubled(coarse: Tensor) -> Tensor:
    """Twice the resolution: coarse cell k lands on fine cell 2k, and the last row and column repeat."""
    size = 2 * coarse.shape[-1] - 1
    return F.pad(F.interpolate(coarse, size=size, mode="bilinear", align_corners=True), (0, 1, 0, 1), "replicate")


def squashed(features: Tensor) -> Tensor:
    """Each cell's vector with a length under 1."""
    return features * (features.square().sum(1, keepdim=True) + 4).rsqrt()


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = layer(3, 16, 4, 2)
        self.fine = layer(16, 32, 3, 2)
        self.coarse = layer(32, 48, 3, 2)
        self.context = layer(48, 48, 3)
        self.far = layer(48, 64, 3, 2)
        self.whole = layer(64, 64, 3)
        self.back = layer(64, 48, 1)
        self.lift = layer(48, 32, 1)
        self.merge = layer(32, 32, 1)
        self.identity = layer(32, 16, 1)
        self.detail = layer(32, 16, 1)
        self.compare = layer(64, 32, 1)
        self.pool = layer(32, 16, 3)
        self.refine = layer(16, 16, 3)
        self.verdict = nn.Conv2d(16, 16, 1)

    def embed(self, patches: Tensor) -> tuple[Tensor, Tensor]:
        """Features that tell the target from the rest, and features that tell its parts from each other."""
        fine = self.fine(self.stem(patches).relu()).relu()
        coarse = self.coarse(fine).relu()
        whole = self.whole(self.far(coarse).relu()).relu()
        coarse = (self.context(coarse) + doubled(self.back(whole))).relu()
        merged = (self.merge(fine) + doubled(self.lift(coarse))).relu()
        return squashed(self.identity(merged).float()), squashed(self.detail(merged).float())

    def match(self, template: Tensor, seen: Tensor, inside: Tensor) -> Tensor:
        """For each template cell: its shift in x and y, the log of the trust in each, and the logit of being seen."""
        padded, span = F.pad(seen, (REACH,) * 4), range(2 * REACH + 1)
        costs = [(template * padded[..., dy : dy + GRID, dx : dx + GRID]).sum(1, True) for dy in span for dx in span]
        spare = torch.zeros_like(inside).expand(-1, 6, -1, -1)
        hidden = self.compare(torch.cat([template, seen, *costs, inside, spare], 1)).relu()
        return self.verdict(self.refine(self.pool(hidden).relu()).relu())[:, :5]

    def export(self) -> dict[str, np.ndarray]:
        """Weights as (rows, columns, inputs, outputs), with the batch norms folded in."""
        arrays = {}
        for name, module in self.eval().named_children():
            conv = nn.utils.fuse_conv_bn_eval(*module) if isinstance(module, nn.Sequential) else module
            arrays[f"{name}.weight"] = conv.weight.detach().permute(2, 3, 1, 0).half().cpu().numpy()
            arrays[f"{name}.bias"] = conv.bias.detach().half().cpu().numpy()
        return arrays


def offsets(size: int, centre: Tensor) -> tuple[Tensor, Tensor]:
    """Each cell's x and y from `centre`, (N, 2) in cells: (N, 1, 1, size) and (N, 1, size, 1)."""
    axis = torch.arange(size)
    return axis - centre[:, 0, None, None, None], axis[:, None] - centre[:, 1, None, None, None]


def box_cover(x: Tensor, y: Tensor, size: Tensor) -> Tensor:
    """The share of each cell that a box of `size` cells covers."""
    half = size[:, :, None, None, None] / 2
    return (half[:, 0] + 0.5 - x.abs()).clamp(0, 1) * (half[:, 1] + 0.5 - y.abs()).clamp(0, 1)


def crop(features: Tensor, centre: Tensor, shape: Tensor | None = None) -> Tensor:
    """GRID x GRID cells around `centre`; `shape` (log width, log height, angle) stretches and turns the grid."""
    x, y = offsets(GRID, torch.full_like(centre, (GRID - 1) / 2))
    if shape is not None:
        wide, tall, angle = shape[:, :, None, None, None].unbind(1)
        x, y = x * wide.exp(), y * tall.exp()
        x, y = x * angle.cos() - y * angle.sin(), x * angle.sin() + y * angle.cos()
    grid = torch.stack(torch.broadcast_tensors(x, y), -1)[:, 0] + centre[:, None, None]
    return F.grid_sample(features, grid * 2 / (features.shape[-1] - 1) - 1, padding_mode="border", align_corners=True)


def bell(size: int, centre: Tensor, target: Tensor) -> Tensor:
    """The wanted response: a Gaussian an eighth of the target's mean side wide."""
    x, y = offsets(size, centre)
    return (-(x**2 + y**2) * 32 / target.prod(1)[:, None, None, None]).exp()


def residual(response: Tensor, label: Tensor) -> Tensor:
    """Squared error near the target; elsewhere any response under zero is right."""
    return torch.where(label > 0.05, response - label, response.relu())


def respond(spectrum: Tensor, weights: Tensor) -> Tensor:
    return torch.fft.irfft2((spectrum * torch.fft.rfft2(weights).conj()).sum(1, keepdim=True))


def learn_filter(features: Tensor, centre: Tensor, target: Tensor) -> Tensor:
    """Steepest descent from the target's own features. The filter's centre is cell (0, 0), and it wraps around."""
    size, spectrum = features.shape[-1], torch.fft.rfft2(features)
    axis = torch.fft.fftfreq(size) * size
    support = box_cover(axis.view(1, 1, 1, -1), axis.view(1, 1, -1, 1), target)
    label = bell(size, centre, target)

    def pull(error: Tensor) -> Tensor:
        return support * torch.fft.irfft2(spectrum * torch.fft.rfft2(error).conj())

    def total(values: Tensor) -> Tensor:
        return values.sum((1, 2, 3), keepdim=True)

    weights, response = torch.zeros_like(features), torch.zeros_like(label)
    for step in range(FILTER_STEPS + 1):
        error = residual(response, label)
        direction = pull(error)
        effect = respond(spectrum, direction)
        active = (error != 0) | (effect < 0) if step == 0 else error != 0
        length = total(effect * error) / (total(effect**2 * active) + 1e-9)
        weights, response = weights - length * direction, response - length * effect
    return weights


def fit_pose(verdict: Tensor, radius: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Weighted least squares from the cells' shifts to x, y, log width, log height and angle, with their precision.

    The log of the precision's determinant comes third. The last three of the pose are multiplied by `radius`, so
    that all five are movements in cells.
    """
    x, y = (c / radius[:, None, None, None] for c in offsets(GRID, torch.full((len(verdict), 2), (GRID - 1) / 2)))
    x, y = (c.flatten(1) for c in torch.broadcast_tensors(x, y))
    one, zero = torch.ones_like(x), torch.zeros_like(x)
    jacobian = torch.cat([torch.stack([one, zero, x, zero, -y], -1), torch.stack([zero, one, zero, y, x], -1)], 1)
    weighted = (jacobian * (verdict[:, 2:4].flatten(1).clamp(max=8) - 2).exp()[..., None]).transpose(1, 2)
    precision = weighted @ jacobian + torch.eye(5)
    pose, log_det = solve(precision, weighted @ verdict[:, :2].flatten(1)[..., None])
    return pose, precision, log_det


def solve(matrix: Tensor, vector: Tensor) -> tuple[Tensor, Tensor]:
    """Solutions and log determinants by Gauss-Jordan elimination, which unlike `torch.linalg` fits a CUDA graph."""
    rows, log_det = torch.cat([matrix, vector], 2), torch.zeros(len(matrix))
    for index, unit in enumerate(torch.eye(matrix.shape[1])):
        pivot = rows[:, index, index].clamp(min=1e-3)
        row = rows[:, index] / pivot[:, None]
        rows, log_det = rows - (rows[:, :, index] - unit)[..., None] * row[:, None], log_det + pivot.log()
    return rows[..., -1], log_det
