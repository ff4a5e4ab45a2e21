"""Written by Hookward. Keeps this user's own hooks running beside the machine's.

Hermes puts a managed list of hooks in the place of the user's list for the same event. This module hands the
user's lists to Hermes's own loader as well, which asks for consent as usual and registers each hook once.
"""

from __future__ import annotations

import sys

from agent.shell_hooks import register_from_config
from hermes_cli.config import _expand_env_vars, load_config, read_raw_config


def register() -> None:
    own_hooks = _expand_env_vars(read_raw_config().get("hooks"))
    register_from_config({**load_config(), "hooks": own_hooks}, accept_hooks="--accept-hooks" in sys.argv)
