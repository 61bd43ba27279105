"""What the page can ask for. Each handler parses, calls the library and answers."""

import shutil
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Route

from limpet.core.errors import LimpetError
from limpet.core.frame import Frame
from limpet.run.registry import TRACKERS
from limpet.run.workbench import Workbench
from limpet.tracks.exports import FORMATS, file_ending
from limpet.tracks.style import COLOURS
from limpet.web import summaries
from limpet.web.pictures import Pictures, as_jpeg

DOWNLOADS = {"csv": ".csv", "meta": ".meta.json", "motion": ".motion.csv", "plot": ".png", "overlay": ".overlay.mp4"}
MOST_POINTS = 4000


def number(request: Request, name: str, low: int = 0, high: int = 2**40) -> int:
    text = request.query_params.get(name, "")
    if not (text.removeprefix("-").isdecimal() and len(text) < 20 and low <= int(text) <= high):
        raise LimpetError(f"{name} must be a whole number from {low} to {high}.")
    return int(text)


def stretch(request: Request) -> tuple[int, int]:
    start = number(request, "start")
    return start, number(request, "end", start + 1)


class Api:
    def __init__(self, bench: Workbench) -> None:
        self._bench, self._pictures = bench, Pictures(bench.video)
        self._editing, self._revision = threading.Lock(), 0
        self._measured: tuple[tuple[int, str], Any] | None = None

    def routes(self) -> list[Route]:
        reading: list[Callable[[Request], Response]] = [self.state, self.poses, self.lanes, self.curves, self.doubt]
        return [
            *(Route(f"/api/{handler.__name__}", handler) for handler in reading),
            *(
                Route(f"/api/{handler.__name__}", handler, methods=["POST"])
                for handler in (self.work, self.run, self.stop)
            ),
            Route("/api/frame/{index:int}", self.frame),
            Route("/api/preview/{index:int}", self.preview),
            Route("/api/download/{kind}", self.download),
        ]

    def state(self, _: Request) -> Response:
        bench, video = self._bench, self._bench.video
        about = {name: getattr(video, name) for name in ("width", "height", "pixel_aspect", "rate", "field_order")}
        about |= {"name": Path(video.location or "").name, "length": bench.length or video.expected_length or 1}
        with self._editing:
            running, version = bench.running, bench.version
            return JSONResponse(
                {
                    "video": about | {"counted": bench.length is not None, "damage": video.damage},
                    "file": bench.project.path.name,
                    "work": bench.project.work(),
                    "revision": self._revision,
                    "version": version,
                    "running": running,
                    "left": list(bench.frames_left().values()),
                    "error": bench.error,
                    "trackers": list(TRACKERS),
                    "masked": bench.has_masks,
                    "colours": COLOURS,
                }
            )

    async def work(self, request: Request) -> Response:
        try:
            body = await request.json()
            revision, work = body["revision"], body["work"]
        except (ValueError, KeyError, TypeError):
            raise LimpetError("The request is not a revision with its work.") from None

        def change() -> Response:
            with self._editing:
                if revision != self._revision:
                    raise LimpetError("The project was changed in another tab, and this one has caught up; try again.")
                self._bench.change(work)
                self._revision += 1
            return self.state(request)

        return await run_in_threadpool(change)

    def run(self, request: Request) -> Response:
        self._bench.run(request.query_params.get("only"))
        return self.state(request)

    def stop(self, request: Request) -> Response:
        self._bench.stop()
        return self.state(request)

    def poses(self, request: Request) -> Response:
        tracks, span = self._bench.tracks(), stretch(request)
        rows, masks = summaries.poses(tracks, *span), summaries.masks(tracks, *span)
        return JSONResponse({"names": tracks.names, "rows": rows, "masks": masks})

    def lanes(self, request: Request) -> Response:
        tracks, bins = self._bench.tracks(), number(request, "bins", 1, MOST_POINTS)
        return JSONResponse({"names": tracks.names, "lanes": summaries.lanes(tracks, *stretch(request), bins)})

    def curves(self, request: Request) -> Response:
        """Without a clock, speeds are by the frame, and the page says so."""
        bench, name = self._bench, request.query_params.get("name", "")
        key, measured = (bench.version, name), self._measured
        if measured is None or measured[0] != key:
            tracks, fps = bench.tracks().only(name), None if bench.video.rate else 1.0
            measured = self._measured = (
                key,
                tracks.measure(**bench.project.space, fps=fps)[name] if len(tracks) else None,
            )
        points = number(request, "bins", 1, MOST_POINTS)
        return JSONResponse(None if measured[1] is None else summaries.curves(measured[1], *stretch(request), points))

    def doubt(self, request: Request) -> Response:
        direction = number(request, "direction", -1, 1)
        return JSONResponse(summaries.next_doubt(self._bench.tracks(), number(request, "frame"), direction))

    def frame(self, request: Request) -> Response:
        index = request.path_params["index"]
        self._pictures.playhead = number(request, "playhead") if "playhead" in request.query_params else index
        return self._picture(self._pictures.frame(index))

    def preview(self, request: Request) -> Response:
        self._pictures.playhead = request.path_params["index"]
        return self._picture(self._pictures.preview(request.path_params["index"]))

    def download(self, request: Request) -> Response:
        kind, bench = request.path_params["kind"], self._bench
        if kind not in DOWNLOADS and kind not in FORMATS:
            raise LimpetError(f"There is no download named {kind!r}.")
        tracks, folder = bench.tracks(), Path(tempfile.mkdtemp(prefix="limpet-"))
        stem = bench.project.path.name.removesuffix(".limpet.json")
        path = folder / (stem + (DOWNLOADS.get(kind) or file_ending(kind)))
        writers: dict[str, Callable[[], None]] = {
            **dict.fromkeys(("csv", "meta"), lambda: tracks.save(folder / f"{stem}.csv")),
            "motion": lambda: tracks.measure(**bench.project.space).save(path),
            "plot": lambda: tracks.measure(**bench.project.space).plot(path),
            "overlay": lambda: tracks.overlay(path, bench.video),
        }
        try:
            writers.get(kind, lambda: tracks.export(kind, path))()
        except BaseException:
            shutil.rmtree(folder)
            raise
        return FileResponse(path, filename=path.name, background=BackgroundTask(shutil.rmtree, folder))

    @staticmethod
    def _picture(frame: Frame | None) -> Response:
        if frame is None:
            return Response(status_code=204)
        return Response(
            as_jpeg(frame), media_type="image/jpeg", headers={"X-Time": "" if frame.time is None else repr(frame.time)}
        )
