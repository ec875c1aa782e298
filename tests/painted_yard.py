"""A fixed camera with a door and a lamp."""

from functools import cache

from painted_places import place, shot
from PIL import ImageDraw

BOXES = {"door": (30, 40, 70, 90), "lamp": (200, 60, 50, 50)}


def yard(door="shut", lamp="off"):
    """A wall, of which `shot` shows the part from (240, 130)."""
    wall = place(0).copy()
    if door == "open":
        wall.paste(place(1).crop((300, 200, 360, 280)), (275, 175))
    ImageDraw.Draw(wall).ellipse((452, 202, 478, 228), {"off": (60, 55, 50), "on": (250, 240, 190)}[lamp])
    return wall


@cache
def frame(door="shut", lamp="off"):
    return shot(yard(door, lamp)).pixels


def teach_yard(gallery):
    for zone, label in zip(BOXES, ("shut", "off"), strict=True):
        gallery.teach(frame(), label, zone=zone, box=BOXES[zone])
    for zone, label in zip(BOXES, ("open", "on"), strict=True):
        gallery.teach(frame("open", "on"), label, zone=zone)
