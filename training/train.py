"""Train the default tracker's network on synthetic episodes.

python training/train.py PHOTOS -o src/limpet/parts/weights/default.npz
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import model
import numpy as np
import torch
from model import CELL, GRID
from scenes import PATCH, VIEWS, Episodes, Studio, chance, log_uniform
from torch import Tensor
from torch.nn import functional as F

CELLS = PATCH // CELL


def to_cells(place: Tensor) -> Tensor:
    """From pixels off the patch's centre to cell numbers; cell j is centred on pixel 4j + 0.5."""
    return (place + PATCH / 2 - 1) / CELL


def locating_losses(response: Tensor, centre: Tensor, size: Tensor, seen: Tensor) -> dict[str, Tensor]:
    label = model.bell(CELLS, centre, size)
    # A covered target should answer weakly: the peak's height is the tracker's confidence.
    error = model.residual(response, label * (1.25 * seen).clamp(max=1).view(-1, 1, 1, 1))
    ranking = F.cross_entropy(12 * response.flatten(1), F.normalize(label.flatten(1) ** 2, 1), reduction="none")
    shown = seen > 0.4
    missed = label.flatten(1).gather(1, response.flatten(1).argmax(1, keepdim=True))[:, 0] < 0.1
    return {
        "fit": 0.5 * (error.square().sum((1, 2, 3)) / label.square().sum((1, 2, 3))).mean(),
        "rank": 0.5 * (ranking * shown).mean(),
        "missed": (missed * shown).sum() / shown.sum(),
    }


def losses(network: model.Network, episodes: Episodes) -> dict[str, Tensor]:
    count = len(episodes.size)
    with torch.autocast(episodes.patches.device.type, torch.bfloat16):
        embedded = network.embed(episodes.patches.flatten(0, 1).contiguous(memory_format=torch.channels_last))
    identity, detail = (features.unflatten(0, (count, VIEWS)) for features in embedded)
    centres, size = to_cells(episodes.pose[..., :2]), episodes.size / CELL

    def later(values: Tensor) -> Tensor:
        return values[:, 1:].flatten(0, 1)

    def each(values: Tensor) -> Tensor:
        return values.repeat_interleave(VIEWS - 1, 0)

    weights = model.learn_filter(identity[:, 0], centres[:, 0], size)
    response = model.respond(torch.fft.rfft2(later(identity)), each(weights))
    centre, shape, size = later(centres), later(episodes.pose)[:, 2:], each(size)
    x, y = model.offsets(GRID, torch.full_like(centre, (GRID - 1) / 2))
    inside = model.box_cover(x, y, size)
    visible = model.crop(F.avg_pool2d(later(episodes.visible), CELL), centre, shape)
    seen = (visible * inside).sum((1, 2, 3)) / inside.sum((1, 2, 3))
    result = locating_losses(response, centre, size, seen)

    # The tracker's templates are running means, so some here mix in the other later view.
    others = model.crop(later(detail), centre, shape).unflatten(0, (count, -1)).flip(1).flatten(0, 1)
    mix = 0.7 * torch.rand(len(centre)) * chance(0.5, len(centre)) * (seen.view(count, -1).flip(1).flatten() > 0.7)
    template = each(model.crop(detail[:, 0], centres[:, 0])).lerp(others, mix.view(-1, 1, 1, 1))

    # Match near the true place; or, to teach what a mistake looks like, at the strongest false peak.
    far = sum(c**2 for c in model.offsets(CELLS, centre)) > size.prod(1).view(-1, 1, 1, 1) * 0.4
    rival = F.pad((response * far)[..., 4:-4, 4:-4], (4, 4, 4, 4)).flatten(1).argmax(1)
    wrong = chance(0.2, len(centre))
    slip = torch.randn_like(centre) * log_uniform(0.1, 0.9, len(centre), 1)
    at = (centre - slip).lerp(torch.stack([rival % CELLS, rival // CELLS], 1).float(), wrong[:, None])
    verdict = network.match(template, model.crop(later(detail), at), inside)

    radius = size.prod(1).sqrt() / 2
    pose, precision, log_det = model.fit_pose(verdict, radius)
    valid = (1 - wrong) * (seen > 0.15)
    truth = torch.cat([slip, shape * radius[:, None]], 1)
    # With nothing to match there is no right answer, and the precision has to say so.
    error = pose - truth.lerp(0.8 * torch.randn_like(truth), 1 - valid[:, None])
    distance = (error[:, None] @ precision @ error[..., None]).flatten()
    wide, tall, angle = shape[:, :, None, None, None].unbind(1)
    flow = torch.cat([wide * x - angle * y, tall * y + angle * x], 1) + slip[..., None, None]
    visible = visible * (1 - wrong).view(-1, 1, 1, 1)
    presence = F.binary_cross_entropy_with_logits(verdict[:, 4:], visible.clamp(0, 1), reduction="none")
    return result | {
        "likelihood": 0.08 * (5 * (distance / 5).log1p() - log_det / 2).mean(),
        "pose": 2 * (error.abs().mean(1) * valid).mean(),
        "flow": 0.3 * ((verdict[:, :2] - flow).abs() * inside * visible).sum() / inside.sum(),
        "presence": 2 * (presence * inside).sum() / inside.sum(),
    }


def as_graph(step: Callable[[], dict[str, Tensor]]) -> Callable[[], dict[str, Tensor]]:
    """Record a step once and replay it: launching its many small kernels takes longer than running them."""
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(3):
            step()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        outputs = step()

    def replay() -> dict[str, Tensor]:
        graph.replay()
        return outputs

    return replay


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of JPEG photographs")
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--steps", type=int, default=9000)
    parser.add_argument("--seconds", type=float, default=float("inf"), help="fit the schedule into this time")
    parser.add_argument("--batch", type=int, default=128)
    parser.add_argument("--limit", type=int, help="use only so many photographs")
    args = parser.parse_args()
    torch.set_default_device("cuda" if torch.cuda.is_available() else "cpu")
    torch.backends.cudnn.benchmark = True
    torch.manual_seed(0)

    studio = Studio(args.photos, args.limit)
    network = model.Network().to(memory_format=torch.channels_last)
    rate = torch.tensor(1e-4)
    optimiser = torch.optim.AdamW(
        network.parameters(), rate, (0.9, 0.98), weight_decay=0.03, fused=True, capturable=True
    )

    def learn() -> dict[str, Tensor]:
        optimiser.zero_grad()
        parts = losses(network, studio.render(args.batch))
        sum(value for name, value in parts.items() if name != "missed").backward()
        for parameter in network.parameters():
            parameter.grad.nan_to_num_(0, 0, 0)
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        return {name: value.detach() for name, value in parts.items()}

    take_step = as_graph(learn) if torch.cuda.is_available() else learn
    began, step, progress = time.monotonic(), 0, 0.0
    while progress < 1:
        rate.fill_(8e-3 * min((step + 1) / 100, 1, (1 - progress) / 0.7))
        parts = {name: value.item() for name, value in take_step().items()}
        if step % 250 == 0:
            print(step, f"{time.monotonic() - began:.0f} s", *(f"{k} {v:.3f}" for k, v in parts.items()), flush=True)
        step += 1
        progress = max(step / args.steps, (time.monotonic() - began) / args.seconds)
    print(step, "steps")
    np.savez_compressed(args.output, **network.export())


if __name__ == "__main__":
    main()
