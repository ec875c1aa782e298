"""Zones: named regions of a fixed camera, each with labels of its own.

A zone is a grid of edge direction, edge energy and colour, weighted by where its labels differ. Brightness and colour
are measured against the rest of the frame, which tells a lamp from a change of exposure. A label scores by its nearest
view in any zone with the same labels. As far as no view fits, the label with more edges gains. Whether the zone is
hidden is judged from how much of it, and of its surroundings, is as it was taught.
"""

from viewmatch.recognition.zones.matcher import ZoneMatcher, Zones

__all__ = ["ZoneMatcher", "Zones"]
