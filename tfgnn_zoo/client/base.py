"""What the REST and gRPC clients share."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from tfgnn_zoo.client.inputs import Rows, graph_inputs, prepare_for_batching, row_inputs
from tfgnn_zoo.client.signatures import DEFAULT, Signature, Tensors
from tfgnn_zoo.graph import Graph, GraphCollection

DEFAULT_TIMEOUT_SECONDS = 60  # Each export's server flags set the same timeout.
MAX_ATTEMPTS = 5  # The most that gRPC allows.
INITIAL_BACKOFF_SECONDS = 0.2


class ModelMetadata(NamedTuple):
    """The version that a server chose, if it says so, and that version's signatures."""

    version: int | None
    signatures: dict[str, Signature]


class Client:
    """One model on a server. A refused request raises `ValueError`, and any other failure `OSError`.

    A request to an unavailable server is retried with exponential backoff.

    Args:
        model: The name that the server has for it.
        version: By default, the newest that is loaded at each call, which costs a metadata request per call.
        timeout: Seconds to wait for each response.
        label: A version label from the server's model config, such as `"stable"`, instead of `version`.
    """

    def __init__(
        self,
        model: str,
        version: int | None = None,
        timeout: float = DEFAULT_TIMEOUT_SECONDS,
        label: str | None = None,
    ) -> None:
        if version is not None and label is not None:
            raise ValueError(f"Pass version or label, not both. Received: {version=}, {label=}.")
        if version is not None and not str(version).isdecimal():
            raise ValueError(f"version must be a number. For a version label, pass label={version!r}.")
        self.model, self.timeout, self.label = model, timeout, label
        self.version = None if version is None else int(version)
        self._metadata: ModelMetadata | None = None

    @property
    def signatures(self) -> dict[str, Signature]:
        """The signatures of the version that the server would use now."""
        return self._get_metadata().signatures

    def predict(
        self, data: Graph | GraphCollection | Rows, signature: str = DEFAULT, **options: Any
    ) -> Tensors:
        """Returns the outputs, by name, for a graph (see `graph_inputs`) or for rows (see `row_inputs`)."""
        if isinstance(data, Graph | GraphCollection):
            return self._run(signature, lambda chosen: graph_inputs(chosen, data, **options))
        return self._run(signature, lambda chosen: row_inputs(chosen, data, **options))

    def send(self, inputs: Mapping[str, ArrayLike], signature: str = DEFAULT) -> Tensors:
        """Returns the outputs, by name, for the signature's own input tensors."""
        return self._run(signature, lambda chosen: chosen.checked(inputs))

    def _run(self, name: str, build_inputs: Callable[[Signature], Tensors]) -> Tensors:
        """Sends the request to the version whose signature it was built for, unless that is unloaded."""
        metadata = self._get_metadata()
        with suppress(FileNotFoundError):
            return self._run_version(metadata, name, build_inputs)
        # Without a number, since the replicas behind a load balancer may each have another version.
        return self._run_version(self._get_metadata()._replace(version=self.version), name, build_inputs)

    def _run_version(
        self, metadata: ModelMetadata, name: str, build_inputs: Callable[[Signature], Tensors]
    ) -> Tensors:
        if name not in metadata.signatures:
            raise ValueError(f"{self.model} has no signature {name!r}. It has {sorted(metadata.signatures)}.")
        signature = metadata.signatures[name]
        inputs = build_inputs(signature)
        if not signature.has_row_errors:
            return self._exchange(metadata.version, signature, inputs)
        outputs = self._exchange(metadata.version, signature, prepare_for_batching(signature, inputs))
        if "k" in inputs:  # A ranking has a fixed width on the wire.
            return {name: values[:, : inputs["k"].max()] for name, values in outputs.items()}
        return outputs

    def _get_metadata(self) -> ModelMetadata:
        if self.version is None:
            return self._fetch_metadata()
        self._metadata = self._metadata or self._fetch_metadata()
        return self._metadata

    def _fetch_metadata(self) -> ModelMetadata:
        raise NotImplementedError

    def _exchange(self, version: int | None, signature: Signature, inputs: Tensors) -> Tensors:
        """Returns `signature.check_row_errors` of the outputs. An absent version is a `FileNotFoundError`."""
        raise NotImplementedError
