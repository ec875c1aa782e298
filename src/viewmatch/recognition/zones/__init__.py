"""Zones: named regions of a fixed camera, each with labels of its own.

The frame is registered with the taught ones, which tells whether it is this camera's and where its zones now lie. Each
zone becomes a grid of channels. Ridge regression on the taught views, and on copies of them in other light, scores its
labels. Two logistic functions give the confidence: that the zone is in view, and that the best label is right.
"""

from viewmatch.recognition.zones.matcher import ZoneMatcher

__all__ = ["ZoneMatcher"]
