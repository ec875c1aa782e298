"""The WebSocket: each binary message is a picture, and gets one answer; a text message sets the options."""

from contextlib import suppress
from itertools import count

from fastapi import WebSocket, WebSocketDisconnect
from pydantic import ValidationError

from viewmatch.errors import ViewmatchError
from viewmatch.web.failures import describe, describe_invalid
from viewmatch.web.forms import FrameSettings
from viewmatch.web.service import Json, Service


async def frames(socket: WebSocket) -> None:
    await socket.accept()
    settings = "{}"
    numbers = count()
    with suppress(WebSocketDisconnect):
        while (message := await socket.receive())["type"] == "websocket.receive":
            if (picture := message.get("bytes")) is None:
                settings = message["text"]
            else:
                answer = await _answer(socket.app.state.service, picture, settings)
                await socket.send_json({"source": None, "frame": next(numbers)} | answer)


async def _answer(service: Service, picture: bytes, settings: str) -> Json:
    """Bad settings fail each frame, so that none is answered with others, and answers stay in step with frames."""
    try:
        options = FrameSettings.model_validate_json(settings)
        return await (service.locate if options.locate else service.recognize)(lambda: picture, options)
    except ValidationError as error:
        return {"error": describe_invalid(error.errors())}
    except ViewmatchError as error:
        return {"error": describe(error)}
