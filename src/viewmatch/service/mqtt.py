"""Events and retained states on an MQTT broker, which may be down at any time."""

import hashlib
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from paho.mqtt.client import Client, MQTTMessage, MQTTMessageInfo
from paho.mqtt.enums import CallbackAPIVersion

from viewmatch.service.config import MqttConfig
from viewmatch.service.events import Entity, Event
from viewmatch.service.outputs import FIRST_RETRY, Output
from viewmatch.service.topics import Topics

KEEP_ALIVE = 15
LONGEST_WAIT = 5.0
"""Seconds between two attempts to connect."""
_IN_FLIGHT = 20
_POLL = 0.1


class Mqtt(Output):
    """Keeps the broker's retained messages up to date, and publishes the events in order.

    Each connection uses a new client, because a reconnected client would resend old states after the current ones.
    """

    def __init__(self, config: MqttConfig, cameras: Sequence[str]) -> None:
        super().__init__("mqtt")
        self._config, self._topics = config, Topics(config.topic, config.discovery_prefix)
        self._tls = config.tls_context()
        self._retained = {self._topics.state(camera, Entity("camera")): "offline" for camera in cameras}
        self._watched: dict[str, set[Entity]] = {camera: set() for camera in cameras}
        self._announced: set[str] = set()
        self._leftovers: set[str] = set()
        """State topics that the broker holds, perhaps of zones that were forgotten while the service was down."""
        self._unconfirmed: deque[tuple[Event, MQTTMessageInfo | None]] = deque()
        self._is_stale = True

    def announce(self, camera: str, entities: Sequence[Entity]) -> None:
        with self._changed:
            for entity in self._watched[camera] - set(entities):
                self._remove(camera, entity)
            for entity in entities if self._config.discovery else ():
                self._retained[self._topics.config(camera, entity)] = self._topics.discovery(camera, entity)
            self._watched[camera], self._is_stale = set(entities), True
            self._announced.add(camera)

    def send(self, event: Event) -> None:
        with self._changed:
            self._retained[self._topics.state(event.camera, Entity(event.kind, event.name))] = event.state or "unknown"
            self._is_stale = True
        super().send(event)

    def _remove(self, camera: str, entity: Entity) -> None:
        """An empty message deletes a retained one."""
        self._retained[self._topics.state(camera, entity)] = ""
        if self._config.discovery:
            self._retained[self._topics.config(camera, entity)] = ""

    def _run(self) -> None:
        wait = FIRST_RETRY
        while True:
            is_last, client = self._closing.is_set(), self._client()
            try:
                client.connect(self._config.host, self._config.port or (8883 if self._tls else 1883), KEEP_ALIVE)
                while not client.is_connected():
                    _exchange(client)
                self._trouble.clear()
                wait = FIRST_RETRY
                self._serve(client)
                return
            except (OSError, ValueError) as error:
                self._trouble.report(f"no connection to the broker ({getattr(error, 'strerror', None) or error})")
            finally:
                if connection := client.socket():
                    connection.close()
            if is_last:
                return
            self._closing.wait(wait)
            wait = min(2 * wait, LONGEST_WAIT)

    def _client(self) -> Client:
        # With a fixed client id, a new connection ends the old one, whose last will cannot then arrive late.
        name = f"viewmatch{hashlib.sha256(self._config.topic.encode()).hexdigest()[:12]}"
        client = Client(CallbackAPIVersion.VERSION2, name, reconnect_on_failure=False)
        client.will_set(self._topics.status, "offline", qos=1, retain=True)
        client.username_pw_set(self._config.username, self._config.password)
        if self._tls:
            client.tls_set_context(self._tls)
        client.on_connect, client.on_message = _on_connect, self._on_message
        return client

    def _on_message(self, _client: Client, _data: Any, message: MQTTMessage) -> None:
        if message.retain:
            self._leftovers.add(message.topic)
            self._is_stale = True

    def _serve(self, client: Client) -> None:
        """Publish until the service ends or the connection fails."""
        client.subscribe([(topic, 0) for topic in self._topics.of_entities])
        published: dict[str, str] = {}
        self._unconfirmed, self._is_stale = deque((event, None) for event, _ in self._unconfirmed), True
        while not self._closing.is_set() or self._is_stale or self._queue or self._unconfirmed:
            for topic, payload in self._news(published):
                client.publish(topic, payload, qos=1, retain=True)
            while self._queue and len(self._unconfirmed) < _IN_FLIGHT:
                self._unconfirmed.append((self._queue.popleft(), None))
            self._unconfirmed = deque(
                (event, sent or client.publish(self._topics.events(event.camera), event.to_bytes(), qos=1))
                for event, sent in self._unconfirmed
            )
            _exchange(client)
            while self._unconfirmed and _has_arrived(self._unconfirmed[0][1]):
                self._unconfirmed.popleft()
        last = client.publish(self._topics.status, "offline", qos=1, retain=True)
        while not _has_arrived(last):
            _exchange(client)
        client.disconnect()

    def _news(self, published: dict[str, str]) -> list[tuple[str, str]]:
        """The retained messages that have yet to be sent. "online" comes last, after the current states."""
        with self._changed:
            if not self._is_stale:
                return []
            self._is_stale = False
            for topic in list(self._leftovers):
                camera, entity = self._topics.parse(topic)
                if camera not in self._watched:  # The camera is no longer in the configuration, but may return.
                    self._retained[self._topics.state(camera, Entity("camera"))] = "offline"
                elif camera not in self._announced:
                    continue
                elif entity not in self._watched[camera]:
                    self._remove(camera, entity)
                self._leftovers.remove(topic)
            wanted = self._retained | {self._topics.status: "online"}
        news = [(topic, payload) for topic, payload in wanted.items() if published.get(topic) != payload]
        published.update(news)
        return sorted(news, key=lambda message: message[1] == "online")


def _on_connect(_client: Client, _data: Any, _flags: Any, reason: Any, _properties: Any) -> None:
    if reason.is_failure:
        raise ConnectionError(f"it refuses: {reason}")


def _exchange(client: Client) -> None:
    if client.loop(_POLL):
        raise ConnectionError("the connection ended")


def _has_arrived(sent: MQTTMessageInfo | None) -> bool:
    with suppress(RuntimeError):  # It was handed to a connection that had just failed.
        return sent is not None and sent.is_published()
    return False
