"""An OpenAI-compatible endpoint that puts memory in front of another one."""

from ...errors import missing_extra

try:
    import httpx2  # noqa: F401
    import starlette  # noqa: F401
    import uvicorn  # noqa: F401
except ImportError as error:
    raise missing_extra("The server", "serve") from error
