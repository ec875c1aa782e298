"""Places: the whole frame is the view."""

from viewmatch.recognition.scenes.matcher import Scenes

__all__ = ["Scenes"]
