"""The agent behind `rankledger research`."""

__all__: list[str] = []
