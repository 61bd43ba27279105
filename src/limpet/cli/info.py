"""`limpet info`."""

from limpet.cli.options import FieldOrder, Fps, VideoArgument

ORDERS = {"tff": "top", "bff": "bottom"}


def info(video: VideoArgument, fps: Fps = None, field_order: FieldOrder = None) -> None:
    """Say what limpet finds in a video."""
    from limpet.video.source import Video

    source = Video(video, fps=fps, field_order=field_order)
    scan = "progressive, though flagged as interlaced" if source.flagged_interlaced else "progressive"
    if source.field_order in ORDERS:
        scan = f"interlaced, {ORDERS[source.field_order]} field first; each field counts as a frame"
    pixels = "square pixels" if source.pixel_aspect == 1 else f"pixels {source.pixel_aspect:.4g} times as wide as tall"
    facts = {
        "source": source.name,
        "kind": source.description,
        "picture": f"{source.width}x{source.height}, {pixels}",
        "scan": scan,
        "rate": f"{source.rate:.6g} frames a second" if source.rate else "none; give --fps for times",
        "frames": str(len(source)) if source.seekable else "live",
    }
    if source.seekable and (last := source[-1].time):
        facts["time"] = f"0 to {last:.6g} s, a mean of {(len(source) - 1) / last:.6g} frames a second"
    for name, fact in (*facts.items(), *(("damage", note) for note in source.damage)):
        print(f"{name:8} {fact}")
