from dataclasses import replace

import pytest

from tfgnn_zoo.auto import candidates


@pytest.fixture
def only(monkeypatch):
    """Cuts the list of node recipes down to those named, since each takes seconds to trace."""
    whole = candidates.for_nodes

    def keep(*names, epochs=60):
        def chosen(graph, shared):
            listed = {candidate.name: candidate for candidate in whole(graph, shared)}
            return [
                replace(listed[name], recipe=replace(listed[name].recipe, epochs=epochs)) for name in names
            ]

        monkeypatch.setattr(candidates, "for_nodes", chosen)

    return keep
