"""ticketd's interface is its command line. Of this package, only `__version__` is public."""

__version__ = "0.1.0"
