"""The point before each hop where a server can record what nodes send, or add what stored nodes sent."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from tfgnn_zoo.ops.block import Features

Relay = Callable[[Features], Features]
_relay: ContextVar[Relay | None] = ContextVar("relay", default=None)


def relayed(states: Features) -> Features:
    """Returns the sources' states for the next hop. Outside `relaying`, those are `states` themselves.

    A stack calls it before each graph layer, and a layer of several hops before each of its later hops.
    """
    relay = _relay.get()
    return relay(states) if relay else states


@contextmanager
def relaying(relay: Relay) -> Iterator[None]:
    """Has `relayed` call `relay` in whatever runs or is traced inside."""
    token = _relay.set(relay)
    try:
        yield
    finally:
        _relay.reset(token)
