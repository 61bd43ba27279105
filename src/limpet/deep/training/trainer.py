"""The one training loop: seeded, and resumable at any step."""

import hashlib
import logging
import math
import os
from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file

from limpet import datasets
from limpet.core.errors import LimpetError
from limpet.core.files import make_folder, replacing
from limpet.deep.devices import device_named
from limpet.deep.heads import boxes, domains, masks, predictors, siamese, transformer
from limpet.deep.heads.head import Head
from limpet.deep.training.episodes import Footage, Maker, Store
from limpet.deep.training.synthetic import Studio

KINDS: list[type[Head]] = [boxes.Overlap, boxes.Density, boxes.Regression, predictors.Hinge, predictors.Likelihood]
KINDS += [siamese.Embedding, siamese.Proposals, masks.Matching, domains.Domains, transformer.Transformer]
HEADS = {kind.name: kind for kind in KINDS}
RATE, SAVE_EVERY = 3e-3, 250
PathLike = str | os.PathLike[str]
Progress = Callable[[int, int], None]


def train(
    output: PathLike,
    heads: Sequence[str] = (),
    *,
    photos: PathLike | None = None,
    data: Sequence[PathLike] = (),
    episodes: int = 7000,
    steps: int | None = None,
    batch: int = 12,
    seed: int = 0,
    device: str = "auto",
    cache: PathLike | None = None,
    progress: Progress | None = None,
) -> list[Path]:
    """Train the named heads, or all, into a folder that a tracker's `weights` setting can name.

    Episodes come in equal shares from a folder of `photos` and from each data set in `data`. Their features are kept in
    `cache`, by default inside the output, at 1.3 MB each. Called again, it goes on from where it was stopped.
    """
    for name in set(heads) - set(HEADS):
        raise LimpetError(f"There is no head named {name!r}; the heads are {', '.join(HEADS)}.")
    sources = [Path(each).resolve() for each in filter(None, [photos, *data])]
    if not sources or not all(source.is_dir() for source in sources):
        raise LimpetError("Training needs folders that exist; give --photos, or a data set as --data, or both.")
    if min(episodes, batch, 1 if steps is None else steps) < 1 or seed < 0:
        raise LimpetError("The episodes, steps and batch must each be at least 1, and the seed at least 0.")
    where, cache = device_named(device), Path(cache or Path(output, "cache"))
    listing = [(str(source), sorted(os.listdir(source))) for source in sources]  # noqa: PTH208
    folder = cache / hashlib.sha256(repr(listing).encode()).hexdigest()[:12]
    for path in (Path(output), folder, cache / "things"):
        make_folder(path)
    store, log = Store(folder, episodes, seed), logging.getLogger("limpet")
    if not store.complete:
        log.info("Making episodes in %s", folder)
        makers: list[Maker] = [Footage(datasets.load(each)) for each in data]
        makers += [Studio(Path(photos), cache / "things", where, progress)] if photos else []
        store.fill(makers, where, progress)
    paths = []
    for name in heads or HEADS:
        torch.manual_seed(seed)
        head, count = HEADS[name]().to(where), steps or HEADS[name].steps
        head.prepare(store.batch(100, where))
        state = folder / f"{name}-{seed}-{episodes}-{count}-{batch}.state"
        loss = _fit(head, store, count, batch, seed, state, progress)
        paths.append(Path(output, f"{name}.safetensors"))
        with replacing(paths[-1]) as draft:
            save_file({key: value.half().contiguous() for key, value in head.state_dict().items()}, draft)
        log.info("Wrote %s; its last loss was %.4f", paths[-1], loss)
    return paths


def _fit(head: Head, store: Store, steps: int, size: int, seed: int, path: Path, progress: Progress | None) -> float:
    """Each step has its own seed, so that a resumed run is the same as one that was never stopped."""
    neck, rest = ([each for name, each in head.named_parameters() if ("neck." in name) == wanted] for wanted in (1, 0))
    parameters, groups = neck + rest, [{"params": neck, "share": head.neck_rate}, {"params": rest, "share": 1.0}]
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0.02)
    record = torch.zeros(2, dtype=torch.float64)  # steps taken, and the recent loss
    if path.exists():
        stored = load_file(path)
        record = stored["record"]
        head.load_state_dict({key: stored[f"head.{key}"] for key in head.state_dict()})
        moments = {
            n: {key: stored[f"{n}.{key}"] for key in ("step", "exp_avg", "exp_avg_sq")} for n in range(len(parameters))
        }
        optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})
    for step in range(int(record[0]), steps):
        torch.manual_seed(seed * 10**9 + step)
        for group in optimiser.param_groups:
            group["lr"] = group["share"] * RATE * min((step + 1) / 100, 1) * math.cos(math.pi / 2 * step / steps) ** 2
        optimiser.zero_grad()
        loss = head.loss(store.batch(size, parameters[0].device))
        loss.backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(parameters, 2.0)
        optimiser.step()
        record[0] += 1
        record[1] += (loss.item() - record[1]) / min(step + 1, 200)
        if (step + 1) % SAVE_EVERY == 0 or step + 1 == steps:
            stored = {f"head.{key}": value for key, value in head.state_dict().items()} | {"record": record}
            for number, moment in optimiser.state_dict()["state"].items():
                stored |= {f"{number}.{key}": value for key, value in moment.items()}
            with replacing(path) as draft:
                save_file({key: value.contiguous() for key, value in stored.items()}, draft)
        if progress:
            progress(step + 1, steps)
    return float(record[1])
