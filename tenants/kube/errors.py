"""What can go wrong with a request to the API server."""


class ClusterError(Exception):
    pass


class Unavailable(ClusterError):
    """No usable answer for now. The message names no tenant, so anyone may see it."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Forbidden(ClusterError):
    """Whoever made the request lacks the right."""


class PortholeForbidden(ClusterError):
    """Porthole's own account may not make a read on the viewer's behalf."""


class NotFound(ClusterError):
    pass


class Expired(ClusterError):
    """The server no longer has that resourceVersion or continue token."""


class Rejected(ClusterError):
    """The server refuses the request as it stands."""


class TooLarge(ClusterError):
    pass
