"""Zones: named regions of a fixed camera, each with labels of its own."""

from viewmatch.recognition.zones.matcher import ZoneMatcher, Zones

__all__ = ["ZoneMatcher", "Zones"]
