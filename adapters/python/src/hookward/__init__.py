"""Has Hookward judge a Python agent's tool calls before they run.

`hookward.crewai.install()` and `hookward.opensre.install()` connect those two. `guard` suits any other.
"""

from ._client import Answer, Client
from ._guard import Denied, guard

__all__ = ["Answer", "Client", "Denied", "guard"]
