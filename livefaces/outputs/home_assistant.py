"""How a camera describes itself to Home Assistant's MQTT discovery."""

import re
import zlib
from importlib.metadata import version
from typing import Any, get_args

from livefaces.pipeline.events import Kind

_STALE_AFTER_S = 60
_LONGEST_STATE = 255
_EVERYONE = "(value_json.people + (['someone unknown'] if value_json.visitors > value_json.people | length else []))"


def slug(name: str) -> str:
    """A name as it may stand in a topic or an id. Two names never share one."""
    if re.fullmatch(r"[a-z0-9_-]+", name):
        return name
    plain = re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_") or "camera"
    return f"{plain}_{zlib.crc32(name.encode()):08x}"


def device(device_id: str, camera: str, topic: str, availability_topic: str, pictures: bool) -> dict[str, Any]:
    """The discovery message of one camera, whose events and state lie under `topic`."""
    state = {"state_topic": f"{topic}/state", "expire_after": _STALE_AFTER_S}

    def binary_sensor(name: str, device_class: str, condition: str) -> dict[str, Any]:
        template = f"{{{{ 'ON' if {condition} else 'OFF' }}}}"
        kind = {"platform": "binary_sensor", "device_class": device_class}
        return {**kind, **state, "name": name, "value_template": template}

    components: dict[str, dict[str, Any]] = {
        "visit": {"platform": "event", "name": "Visit", "state_topic": f"{topic}/event", "event_types": get_args(Kind)},
        "present": {
            "platform": "sensor",
            **state,
            "name": "Present",
            "icon": "mdi:account",
            "value_template": f"{{{{ ({_EVERYONE} | join(', '))[:{_LONGEST_STATE}] or 'nobody' }}}}",
            "json_attributes_topic": f"{topic}/state",
        },
        "occupancy": binary_sensor("Occupancy", "occupancy", "value_json.visitors"),
        "stranger": binary_sensor("Stranger", "occupancy", "value_json.strangers"),
        "picture": binary_sensor("Picture", "connectivity", "value_json.is_up") | {"entity_category": "diagnostic"},
        "last_visitor": {
            "platform": "sensor",
            **state,
            "name": "Last visitor",
            "icon": "mdi:account-clock",
            "value_template": "{{ value_json.last_visitor or 'nobody' }}",
        },
        "pause": {
            "platform": "switch",
            "name": "Pause",
            "icon": "mdi:pause",
            "state_topic": f"{topic}/state",
            "command_topic": f"{topic}/pause",
            "value_template": "{{ 'ON' if value_json.paused else 'OFF' }}",
        },
        "visitor": {
            "platform": "image",
            "name": "Visitor",
            "image_topic": f"{topic}/picture",
            "content_type": "image/jpeg",
        },
    }
    components = {key: one | {"unique_id": f"{device_id}_{key}"} for key, one in components.items()}
    if not pictures:  # leaving it out would keep an entity that was there before
        components["visitor"] = {"platform": "image"}
    return {
        "device": {"identifiers": [device_id], "name": camera, "manufacturer": "livefaces", "model": "Camera"},
        "origin": {"name": "livefaces", "sw_version": version("livefaces")},
        "availability_topic": availability_topic,
        "components": components,
    }
