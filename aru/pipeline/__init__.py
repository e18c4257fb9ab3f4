"""The loop: from a source to scores and segments. It writes nothing."""
