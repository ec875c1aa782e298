"""The names of MQTT topics, and the messages from which Home Assistant makes its entities."""

import hashlib
import json
import re
from dataclasses import dataclass
from importlib.metadata import version
from urllib.parse import quote, unquote

from viewmatch.service.events import Entity

_LEVELS = {"camera": "status", "zone": "zones", "object": "objects", "place": "place"}
_VERSION = version("viewmatch")


def level(name: str) -> str:
    """A name as one level of a topic. What MQTT reserves or a broker may refuse is percent-encoded."""
    return "".join(one if one.isprintable() and one not in "/+#%" else quote(one, safe="") for one in name)


def _identifier(topic: str) -> str:
    """An id for Home Assistant, which allows only ASCII letters, digits, - and _. The hash keeps it unique."""
    return f"{re.sub(r'[^a-zA-Z0-9]+', '_', topic)[:60]}_{hashlib.sha256(topic.encode()).hexdigest()[:8]}"


@dataclass(frozen=True)
class Topics:
    root: str
    discovery_prefix: str

    @property
    def status(self) -> str:
        return f"{self.root}/status"

    @property
    def of_entities(self) -> list[str]:
        """Filters for the states of all zones, objects and places."""
        return [f"{self.root}/+/{rest}" for rest in ("zones/+", "objects/+", "place")]

    def events(self, camera: str) -> str:
        return f"{self.root}/{level(camera)}/events"

    def state(self, camera: str, entity: Entity) -> str:
        return "/".join(
            [self.root, level(camera), _LEVELS[entity.kind], *([level(entity.name)] if entity.name else [])]
        )

    def parse(self, topic: str) -> tuple[str, Entity]:
        """The camera and the entity of a topic that fits `of_entities`."""
        camera, kind, *name = map(unquote, topic.removeprefix(f"{self.root}/").split("/"))
        return camera, Entity("zone" if kind == "zones" else "object", *name) if name else Entity("place")

    def config(self, camera: str, entity: Entity) -> str:
        component = "binary_sensor" if entity.kind == "object" else "sensor"
        return f"{self.discovery_prefix}/{component}/{_identifier(self.state(camera, entity))}/config"

    def discovery(self, camera: str, entity: Entity) -> str:
        """Each camera is a device. Its entities are available while both the service and the camera are online."""
        state, status = self.state(camera, entity), self.state(camera, Entity("camera"))
        message = {
            "name": entity.name or "Place",
            "unique_id": _identifier(state),
            "state_topic": state,
            "qos": 1,
            "availability": [{"topic": self.status}, {"topic": status}],
            "availability_mode": "all",
            "device": {"identifiers": [_identifier(status)], "name": camera, "model": "viewmatch camera"},
            "origin": {"name": "viewmatch", "sw_version": _VERSION},
        }
        return json.dumps(
            message | ({"payload_on": "present", "payload_off": "absent"} if entity.kind == "object" else {})
        )
