"""Small data sets in the published layouts."""

import os

import numpy as np
from helpers import encode, glide
from PIL import Image

SIZE = (240, 180)


def write_rows(path, rows, separator=","):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(separator.join(f"{value:.9g}" for value in np.ravel(row)) + "\n" for row in rows))


def write_images(folder, pictures, digits=8, first=1):
    folder.mkdir(parents=True, exist_ok=True)
    for number, picture in enumerate(pictures, first):
        Image.fromarray(picture).save(folder / f"{number:0{digits}d}.jpg", quality=95)


def blank_images(folder, count, digits=8):
    write_images(folder, [np.zeros((*SIZE[::-1], 3), "u1")], digits)
    for number in range(2, count + 1):
        os.link(folder / f"{1:0{digits}d}.jpg", folder / f"{number:0{digits}d}.jpg")


def boxes_of(scene, size=(40, 32)):
    return np.column_stack([scene.poses[:, :2] - (np.array(size) - 1) / 2, np.tile(size, (len(scene), 1))])


def plain_set(folder, count=3, frames=30):
    for seed in range(count):
        scene = glide(frames, seed=seed)
        write_rows(folder / f"clip{seed}" / "groundtruth.txt", boxes_of(scene))
        encode(folder / f"clip{seed}" / "video.mp4", scene)
    return folder


def wandering(random, count):
    """Whole-pixel boxes, which touch the picture's edges now and then."""
    place = 90 + 100 * np.sin(np.cumsum(random.normal(0, 0.05, (count, 2)), 0))
    return np.column_stack([place * (1, 0.8), random.integers(20, 50, (count, 2))]).round()


def imitation(random, truth):
    """A result that is near the truth, but for stretches where it has drifted away."""
    away = np.repeat(random.random(len(truth)) < 0.12, 13)[: len(truth)]
    result = truth + random.normal(0, 3, truth.shape).round(int(random.integers(3)))
    result[:, :2] += 70 * away[:, None]
    return result


def otb_clip(folder, truth):
    blank_images(folder / "img", len(truth), 4)
    write_rows(folder / "groundtruth_rect.txt", truth, "\t")


def got10k_clip(folder, truth, cover):
    blank_images(folder, len(truth))
    write_rows(folder / "groundtruth.txt", truth)
    for name, values in (("cover", cover), ("absence", cover == 0), ("cut_by_image", 0 * cover)):
        write_rows(folder / f"{name}.label", values)
    (folder / "meta_info.ini").write_text(f"[METAINFO]\nobject_class: card\nresolution: {SIZE}\n")
    with (folder.parent / "list.txt").open("a") as listing:
        print(folder.name, file=listing)


def vot_clip(folder, regions, pictures=None):
    write_images(folder / "color", pictures) if pictures else blank_images(folder / "color", len(regions))
    (folder / "groundtruth.txt").write_text("".join(f"{region}\n" for region in regions))
    (folder / "sequence").write_text("channels.color=color/%08d.jpg\nformat=default\nfps=30\n")
    with (folder.parent / "list.txt").open("a") as listing:
        print(folder.name, file=listing)
