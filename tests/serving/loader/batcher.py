"""How TF Serving batches requests (batching_session.cc, batching_util.cc and shared_batch_scheduler.h)."""

import numpy as np

from tests.serving.loader.c_api import FAILED_PRECONDITION, INVALID_ARGUMENT, StatusError


def run_batched(run, requests, parameters):
    """Returns the outputs, or the `StatusError`, of each of some requests that arrive together, in order.

    `run` runs one batch, and `parameters` holds the fields of a `BatchingParameters` message.
    """
    max_request_size = parameters.get("max_batch_size", 1000)
    splits = parameters.get("enable_large_batch_splitting", False)
    batch_size = parameters.get("max_execution_batch_size", max_request_size) if splits else max_request_size
    batches, free_rows, results = [], 0, [[] for _ in requests]
    for index, request in enumerate(requests):
        try:
            size, start = _get_request_size(request, max_request_size), 0
        except StatusError as error:  # Refused before it is queued, so it affects no other request.
            results[index].append(error)
            continue
        while True:
            if not free_rows or (size > free_rows and not splits):
                batches.append([])
                free_rows = batch_size
            end = min(size, start + free_rows)
            batches[-1].append((index, {name: values[start:end] for name, values in request.items()}))
            free_rows, start = free_rows - (end - start), end
            if end == size:
                break
    for batch in batches:
        indices, tasks = zip(*batch, strict=True)
        try:
            task_results = _run_batch(run, tasks, parameters.get("pad_variable_length_inputs", False))
        except StatusError as error:
            task_results = [error] * len(tasks)
        for index, result in zip(indices, task_results, strict=True):
            results[index].append(result)
    return list(map(_join_results, results))


def _get_request_size(request, limit):
    sizes = {len(values) if values.ndim else None for values in request.values()}
    if None in sizes or len(sizes) > 1:
        raise StatusError(INVALID_ARGUMENT, "Batching input tensors must have equal 0th-dimension size")
    if (size := sizes.pop()) > limit:
        raise StatusError(INVALID_ARGUMENT, f"Task size {size} is larger than maximum input batch size")
    return size


def _run_batch(run, tasks, pads):
    outputs = run({name: _merge_tensors([task[name] for task in tasks], pads) for name in tasks[0]})
    ends = np.cumsum([len(next(iter(task.values()))) for task in tasks])
    if any(values.shape[:1] != (ends[-1],) for values in outputs.values()):
        raise StatusError(FAILED_PRECONDITION, "Batched output tensor's 0th dimension is not the batch size")
    parts = [np.split(values, ends[:-1]) for values in outputs.values()]
    return [dict(zip(outputs, task_parts, strict=True)) for task_parts in zip(*parts, strict=True)]


def _merge_tensors(tensors, pads):
    shapes = {tensor.shape[1:] for tensor in tensors}
    if len(shapes) > 1 and not pads:
        raise StatusError(FAILED_PRECONDITION, "Tensors have different shapes and padding is turned off")
    row_shape = tuple(map(max, zip(*shapes, strict=True)))
    return np.concatenate([_pad_tensor(tensor, (len(tensor), *row_shape)) for tensor in tensors])


def _pad_tensor(tensor, shape):
    if np.prod(shape) == tensor.size:
        return tensor.reshape(shape)
    if not tensor.size:
        raise StatusError(INVALID_ARGUMENT, "Got empty tensor in batch of non-empty tensors.")
    padded = np.full(shape, tensor.flat[0], tensor.dtype)
    padded[tuple(map(slice, tensor.shape))] = tensor
    return padded


def _join_results(parts):
    if errors := [part for part in parts if isinstance(part, StatusError)]:
        return errors[0]
    for name in parts[0]:
        assert len({part[name].shape[1:] for part in parts}) == 1, f"The widths of {name} abort the server."
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
