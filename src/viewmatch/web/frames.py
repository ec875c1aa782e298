"""The WebSocket: each binary message is a picture, and gets one answer; a text message sets the options."""

from contextlib import suppress
from functools import cached_property
from itertools import count

from fastapi import WebSocket, WebSocketDisconnect
from pydantic import ValidationError

from viewmatch.errors import UsageError, ViewmatchError
from viewmatch.gallery.watching import Watcher
from viewmatch.media.picture import Box
from viewmatch.media.reading import read_picture
from viewmatch.media.transform import clean_box
from viewmatch.tracking.box_tracker import BoxTracker
from viewmatch.web.encoding import Json, box_json, located, recognized
from viewmatch.web.failures import describe, describe_invalid
from viewmatch.web.forms import FollowSettings, FrameSettings, InspectSettings, frame_settings
from viewmatch.web.service import Service


async def frames(socket: WebSocket) -> None:
    await socket.accept()
    service = socket.app.state.service
    run = _Run(service, "{}")
    numbers = count()
    with suppress(WebSocketDisconnect):
        while (message := await socket.receive())["type"] == "websocket.receive":
            if (picture := message.get("bytes")) is None:
                run = _Run(service, message["text"])
                continue
            # Invalid settings fail every frame, so that none is answered under old settings and each gets one reply.
            try:
                if unread := socket.query_params.keys() - {"token"}:
                    raise UsageError(f"{min(unread):.40}: send options as a text message, not in the address")
                answer = await run.answer(picture)
            except ValidationError as error:
                answer = {"error": describe_invalid(error.errors())}
            except ViewmatchError as error:
                answer = {"error": describe(error, service.gallery.path)}
            await socket.send_json({"source": None, "frame": next(numbers)} | answer)


class _Run:
    """The frames that follow one text message."""

    def __init__(self, service: Service, settings: str) -> None:
        self._service = service
        self._settings = settings
        self._watcher: Watcher | None = None
        self._stamp: str | None = None
        self._tracker: BoxTracker | None = None

    @cached_property
    def _options(self) -> FrameSettings | InspectSettings | FollowSettings:
        return frame_settings(self._settings)

    async def answer(self, picture: bytes) -> Json:
        options, service = self._options, self._service
        if isinstance(options, InspectSettings):
            return await service.inspect(lambda: picture, options)
        if isinstance(options, FollowSettings):
            return await service.follow(lambda: self._followed(picture, options))
        if options.steady:
            return await service.compute(lambda: self._steadied(picture, options))
        return await (service.locate if options.locate else service.recognize)(lambda: picture, options)

    def _followed(self, data: bytes, options: FollowSettings) -> Json:
        picture = read_picture(data)
        box: Box | None
        if self._tracker is None:
            self._tracker = BoxTracker(picture, box := clean_box(options.region()))
        else:
            box = self._tracker.follow(picture)
        return {"box": box_json(box), "confidence": round(self._tracker.confidence, 4)}

    def _steadied(self, picture: bytes, options: FrameSettings) -> Json:
        # After a change to the gallery, the temporal filter could keep a label that no longer exists.
        stamp = self._service.editor.stamp()
        if self._watcher is None or stamp != self._stamp:
            settings = options.for_locate() if options.locate else options.for_recognize()
            self._watcher, self._stamp = self._service.gallery.watcher(locate=options.locate, **settings), stamp
        self._watcher.push(picture)
        seen = self._watcher.latest or self._watcher.flush()[-1]
        return recognized(seen.match, options) if seen.match else located(seen.detections or [], options)
