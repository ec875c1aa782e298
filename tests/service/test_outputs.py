import errno
import json
import os
import re
from pathlib import Path

import numpy as np
import pytest
from local_servers import wait_until, webhook

from viewmatch.media.picture import Picture
from viewmatch.service import outputs
from viewmatch.service.config import SnapshotConfig, WebhookConfig
from viewmatch.service.events import Entity, Event
from viewmatch.service.snapshots import Snapshots
from viewmatch.service.topics import Topics

NAMES = ["door", "Door", "a/b", "a%2Fb", "a b", "a_b", "#", "+", "Tür", "门", "门口", "\uffff", "{{ 1 }}"]


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(outputs, "FIRST_RETRY", 0.01)


def event(number):
    return Event("yard", "zone", "door", str(number), None)


def finish(output):
    output.close()
    output.thread.join()


def test_a_webhook_gets_events_in_order_again_after_a_failure_but_not_after_a_refusal(caplog):
    with webhook(503, None, 200, 404) as (url, requests):
        hook = outputs.Webhook("hook", WebhookConfig(url=f"{url}/hunter2", headers={"Key": "hunter2"}, timeout=2))
        hook.thread.start()
        for number in range(3):
            hook.send(event(number))
        wait_until(lambda: len(requests) == 5)
        finish(hook)
    assert [(headers["Key"], body["state"]) for headers, body in requests] == [("hunter2", state) for state in "00012"]
    assert "status 503" in caplog.text
    assert "hunter2" not in "".join(one.message for one in caplog.records if one.name.startswith("viewmatch"))


def test_a_queue_keeps_its_newest_events_and_says_so_once(tmp_path, caplog):
    with (tmp_path / "out").open("wb") as file:
        lines = outputs.Lines(file.fileno())
        for number in range(3000):
            lines.send(event(number))
        lines.thread.start()
        finish(lines)
    assert [int(json.loads(line)["state"]) for line in (tmp_path / "out").read_text().splitlines()] == [
        *range(2000, 3000)
    ]
    assert caplog.text.count("dropped") == 1


def test_a_line_that_a_full_disk_cut_short_is_completed(monkeypatch):
    written, room = bytearray(), iter([10, 0, 0])

    def write(_, content):
        if not (count := next(room, len(content))):
            raise OSError(errno.ENOSPC, "No space left on device")
        written.extend(content[:count])
        return count

    monkeypatch.setattr(outputs, "os", type("Disk", (), {"write": write}))
    lines = outputs.Lines(-1)
    lines.thread.start()
    for number in range(2):
        lines.send(event(number))
    wait_until(lambda: written.count(b"\n") == 2)
    finish(lines)
    assert [json.loads(line)["state"] for line in written.splitlines()] == ["0", "1"]


def test_snapshots_stay_within_their_size_across_restarts_and_spare_other_files(tmp_path):
    (tmp_path / "holiday.jpg").write_bytes(bytes(2_000_000))
    noise = Picture(np.random.default_rng(0).integers(256, size=(480, 640, 3), dtype=np.uint8))
    for _ in range(2):
        snapshots = Snapshots(SnapshotConfig(folder=str(tmp_path), megabytes=1))
        saved = [Path(snapshots.save("../yard", noise)) for _ in range(7)]
        kept = sorted(tmp_path.glob("viewmatch*"))
        assert kept == saved[-len(kept) :]
        assert 700_000 < sum(path.stat().st_size for path in kept) <= 1_000_000
    assert (tmp_path / "holiday.jpg").exists()


def test_a_full_disk_costs_only_the_snapshot(tmp_path, monkeypatch):
    def half_written(path, content):
        path.touch()
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    snapshots, picture = Snapshots(SnapshotConfig(folder=str(tmp_path))), Picture(np.zeros((32, 32, 3), np.uint8))
    with monkeypatch.context() as patched:
        patched.setattr(Path, "write_bytes", half_written)
        assert (snapshots.save("yard", picture), list(tmp_path.iterdir())) == (None, [])
    assert Path(snapshots.save("yard", picture)).exists()


def test_any_name_is_one_level_of_a_topic_and_has_its_own_entity_in_home_assistant():
    topics, configs = Topics("home/viewmatch", "homeassistant"), set()
    for name in NAMES:
        state = topics.state(name, entity := Entity("zone", name))
        assert re.fullmatch(r"home/viewmatch/[^/+#\uffff]+/zones/[^/+#\uffff]+", state)
        assert topics.parse(state) == (name, entity)
        message = json.loads(topics.discovery(name, entity))
        assert re.fullmatch(r"[a-zA-Z0-9_-]+", message["unique_id"])
        assert topics.config(name, entity) == f"homeassistant/sensor/{message['unique_id']}/config"
        assert (message["name"], message["device"]["name"], message["state_topic"]) == (name, name, state)
        configs.add(message["unique_id"])
    assert len(configs) == len(NAMES)
    assert topics.state("Hof", Entity("zone", "Tür 1")) == "home/viewmatch/Hof/zones/Tür 1"
