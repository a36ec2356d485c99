"""Replies for Linkboard 0.1, whose command fails on printing a metric that it has no title for."""

import json
from typing import Any

from flask import Response, request

from ....packs.metrics import SHARED_HITS
from ....packs.tasks.link import RANDOM

_ITS_USER_AGENT = "python-httpx2/"  # later clients give their own name
_UNKNOWN = {metric.name for metric in SHARED_HITS.values()}


def without_later_metrics(reply: Response) -> Response:
    """For the routes whose reports and comparisons that command prints in full."""
    printed = request.blueprint == "submissions" or request.endpoint == "packs.compare"
    if printed and reply.is_json and request.user_agent.string.startswith(_ITS_USER_AGENT):
        reply.set_data(json.dumps(json.loads(reply.get_data(), object_hook=_pruned)))
    return reply


def _pruned(node: dict[str, Any]) -> dict[str, Any]:
    if isinstance(metrics := node.get(RANDOM.name), dict):
        node[RANDOM.name] = {name: v for name, v in metrics.items() if name not in _UNKNOWN}
    if "headline" in node and isinstance(differences := node.get("tracks"), list):
        node["tracks"] = [
            d for d in differences if d["track"] != RANDOM.name or d["metric"] not in _UNKNOWN
        ]
    return node
