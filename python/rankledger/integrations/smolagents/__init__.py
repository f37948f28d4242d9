"""A ledger as the memory of a smolagents agent."""

from ...errors import missing_extra

try:
    import smolagents  # noqa: F401
except ImportError as error:
    raise missing_extra("The smolagents integration", "agents") from error

from .memory import AgentMemory, add_memory

__all__ = ["AgentMemory", "add_memory"]
