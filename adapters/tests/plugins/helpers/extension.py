"""Stands in for Agent Zero's module of this name."""

from typing import Any


class Extension:
    def __init__(self, agent: Any) -> None:
        self.agent = agent
