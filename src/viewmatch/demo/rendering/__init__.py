"""Small 3-D objects on a turntable, and backdrops to put them on. The same call always gives the same pixels."""

from viewmatch.demo.rendering.backdrops import clutter, on_backdrop, paste
from viewmatch.demo.rendering.camera import render
from viewmatch.demo.rendering.models import OBJECTS

__all__ = ["OBJECTS", "clutter", "on_backdrop", "paste", "render"]
