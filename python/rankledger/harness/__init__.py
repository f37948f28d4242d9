"""The loop that keeps a run of any length within a fixed window."""

from .loop import Harness
from .marks import MEMORY_TOOLS, MarkFilter
from .memory import Memory, Policy
from .policies import POLICIES
from .steps import Injected, StepRecord, read_goal, read_steps
from .turn import Turn

__all__ = [
    "MEMORY_TOOLS",
    "POLICIES",
    "Harness",
    "Injected",
    "MarkFilter",
    "Memory",
    "Policy",
    "StepRecord",
    "Turn",
    "read_goal",
    "read_steps",
]
