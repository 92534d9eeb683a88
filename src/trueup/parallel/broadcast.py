"""The marker for objects that are sent to each worker only once."""


class Broadcast:
    """A base class for immutable objects that many jobs share. Each worker caches its copy."""
