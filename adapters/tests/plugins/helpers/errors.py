"""Stands in for Agent Zero's module of this name."""


class RepairableException(Exception):
    """Stops the tool, and gives the model the message."""
