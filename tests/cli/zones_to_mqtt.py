"""A user's own bridge from `Gallery.watch` to MQTT, as the manual once showed it. Such programs must keep working."""

import sys
from urllib.parse import quote

import paho.mqtt.client as mqtt

from viewmatch import Gallery

path, stream, host, port = sys.argv[1:]
client, published = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2), {}
client.will_set("viewmatch/status", "offline", qos=1, retain=True)
client.on_connect = lambda *_: published.clear()  # The broker may have sent the will, or lost what it retained.
client.connect(host, int(port))
client.loop_start()


def publish(topic, state):
    if client.is_connected() and published.get(topic) != state:
        published[topic] = state
        return client.publish(f"viewmatch/{topic}", state, qos=1, retain=True)
    return None


with Gallery(path, create=False) as gallery:
    for seen in gallery.watch(stream):
        publish("status", seen.status or "online")
        for name, zone in seen.zones.items():
            publish(f"zones/{quote(name, safe='')}", zone.label or "unknown")
if last := publish("status", "offline"):
    last.wait_for_publish(5)
client.disconnect()
