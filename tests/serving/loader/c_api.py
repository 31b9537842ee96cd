"""Runs a SavedModel in libtensorflow, whose C++ loader is the one that TF Serving uses."""

import ctypes
import functools
import mmap
import struct
import sys
from ctypes import POINTER, c_char_p, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path

import numpy as np

INVALID_ARGUMENT, FAILED_PRECONDITION = 3, 9
_STRING, _STRING_BYTES = 7, 24
_CODES = {"float32": 1, "float64": 2, "int32": 3, "object": _STRING, "int64": 9, "bool": 10}
_DTYPES = {code: np.dtype(name) for name, code in _CODES.items()}


class Output(ctypes.Structure):
    _fields_ = [("operation", c_void_p), ("index", c_int)]


# The result, then the arguments.
_PROTOTYPES = {
    "TF_NewStatus": [c_void_p],
    "TF_DeleteStatus": [None, c_void_p],
    "TF_GetCode": [c_int, c_void_p],
    "TF_Message": [c_char_p, c_void_p],
    "TF_NewGraph": [c_void_p],
    "TF_NewSessionOptions": [c_void_p],
    "TF_LoadSessionFromSavedModel": [
        c_void_p,
        c_void_p,
        c_void_p,
        c_char_p,
        c_void_p,
        c_int,
        *[c_void_p] * 3,
    ],
    "TF_GraphOperationByName": [c_void_p, c_void_p, c_char_p],
    "TF_SessionRun": [
        None,
        *[c_void_p] * 4,
        c_int,
        c_void_p,
        c_void_p,
        c_int,
        c_void_p,
        c_int,
        *[c_void_p] * 2,
    ],
    "TF_AllocateTensor": [c_void_p, c_int, POINTER(c_int64), c_int, c_size_t],
    "TF_DeleteTensor": [None, c_void_p],
    "TF_TensorData": [c_void_p, c_void_p],
    "TF_TensorType": [c_int, c_void_p],
    "TF_NumDims": [c_int, c_void_p],
    "TF_Dim": [c_int64, c_void_p, c_int],
    "TF_StringInit": [None, c_void_p],
    "TF_StringCopy": [None, c_void_p, c_char_p, c_size_t],
    "TF_StringDealloc": [None, c_void_p],
    "TF_StringGetDataPointer": [c_void_p, c_void_p],
    "TF_StringGetSize": [c_size_t, c_void_p],
}


class StatusError(Exception):
    def __init__(self, code, message):
        super().__init__(message)
        self.code = code


@functools.cache
def library():
    assert "tensorflow" not in sys.modules, "Python's TensorFlow would lend the loader its newer ops."
    loaded = ctypes.CDLL("libtensorflow.so.2")
    for name, (result, *arguments) in _PROTOTYPES.items():
        function = getattr(loaded, name)
        function.restype, function.argtypes = result, arguments
    return loaded


def disable_xla_compilation():
    """Does what the server's `DisableXlaCompilation()` does. The library has its flag, but not the setter."""
    exported_address = ctypes.cast(library().TF_NewGraph, c_void_p).value
    path = next(
        line for line in Path("/proc/self/maps").read_text().splitlines() if "/libtensorflow.so" in line
    )
    with Path(path[path.index("/") :]).open("rb") as file:
        image = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    flag_offset = _find_symbol(image, b"_ZN10tensorflowL24xla_compilation_disabledE")
    base_address = exported_address - _find_symbol(image, b"TF_NewGraph")
    ctypes.c_bool.from_address(base_address + flag_offset).value = True


def _find_symbol(image, name):
    """Returns a symbol's value from the full symbol table of a 64-bit ELF file."""
    (table_offset,), (section_count,) = struct.unpack_from("Q", image, 40), struct.unpack_from("H", image, 60)
    sections = [struct.unpack_from("4xI16xQQI", image, table_offset + 64 * i) for i in range(section_count)]
    _, offset, size, names_index = next(section for section in sections if section[0] == 2)  # SHT_SYMTAB
    _, names_offset, names_size, _ = sections[names_index]
    name_offset = image.find(b"\0" + name + b"\0", names_offset, names_offset + names_size) + 1 - names_offset
    symbols = np.frombuffer(image, "u4,u4,u8,u8", size // 24, offset)
    (value,) = symbols["f2"][symbols["f0"] == name_offset]
    return int(value)


class LoadedModel:
    """The version in `folder`, given its `SignatureDef`s as JSON. `run` may be called from many threads."""

    def __init__(self, folder, definitions):
        self.definitions, self._graph = definitions, library().TF_NewGraph()
        options, tags = library().TF_NewSessionOptions(), (c_char_p * 1)(b"serve")
        self._session = _checked(
            library().TF_LoadSessionFromSavedModel, options, None, folder.encode(), tags, 1, self._graph, None
        )

    def run(self, signature, inputs):
        definition = self.definitions[signature]
        feeds = self._ports([definition["inputs"][name] for name in inputs])
        fetches = self._ports(definition["outputs"].values())
        given = (c_void_p * len(feeds))(*map(_tensor, inputs.values()))
        results = (c_void_p * len(fetches))()
        try:
            arguments = feeds, given, len(feeds), fetches, results, len(fetches)
            _checked(library().TF_SessionRun, self._session, None, *arguments, None, 0, None)
            return dict(zip(definition["outputs"], map(_array, results), strict=True))
        finally:
            for tensor in filter(None, results):
                library().TF_DeleteTensor(tensor)
            for tensor, values in zip(given, inputs.values(), strict=True):
                # The C API leaves the strings in a tensor that it allocated to its caller.
                for address in _strings(tensor, values.size if values.dtype == object else 0):
                    library().TF_StringDealloc(address)
                library().TF_DeleteTensor(tensor)

    def _ports(self, infos):
        names = [info["name"].rpartition(":") for info in infos]
        find = library().TF_GraphOperationByName
        return (Output * len(names))(*(Output(find(self._graph, op.encode()), int(n)) for op, _, n in names))


def _checked(function, *arguments):
    status = library().TF_NewStatus()
    try:
        result = function(*arguments, status)
        if code := library().TF_GetCode(status):
            raise StatusError(code, library().TF_Message(status).decode(errors="replace"))
        return result
    finally:
        library().TF_DeleteStatus(status)


def _strings(tensor, count):
    start = library().TF_TensorData(tensor) or 0
    return range(start, start + count * _STRING_BYTES, _STRING_BYTES)


def _tensor(values):
    code, shape = _CODES[values.dtype.name], (c_int64 * values.ndim)(*values.shape)
    size = values.size * _STRING_BYTES if code == _STRING else values.nbytes
    tensor = library().TF_AllocateTensor(code, shape, values.ndim, size)
    if code != _STRING:
        ctypes.memmove(library().TF_TensorData(tensor), values.tobytes(), size)
        return tensor
    for address, text in zip(_strings(tensor, values.size), map(str.encode, values.flat), strict=True):
        library().TF_StringInit(address)
        library().TF_StringCopy(address, text, len(text))
    return tensor


def _array(tensor):
    dtype = _DTYPES[library().TF_TensorType(tensor)]
    values = np.empty([library().TF_Dim(tensor, axis) for axis in range(library().TF_NumDims(tensor))], dtype)
    if dtype.kind != "O":
        ctypes.memmove(values.ctypes.data, library().TF_TensorData(tensor), values.nbytes)
        return values
    for place, address in enumerate(_strings(tensor, values.size)):
        start, size = library().TF_StringGetDataPointer(address), library().TF_StringGetSize(address)
        values.flat[place] = ctypes.string_at(start, size).decode()
    return values
