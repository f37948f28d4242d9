"""Memory for long-running agents on local models."""
