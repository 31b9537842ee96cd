"""What users' programs may rely on. To record an addition: `python -m tests.compatibility.public_api`."""

import inspect
from pathlib import Path
from types import ModuleType

import keras
import typer

import tfgnn_zoo as zoo
from tfgnn_zoo.cli import app

FROZEN = Path(__file__).with_suffix(".txt")

# Of a layer or a model, only these are for users. The rest join the package's own modules.
KERAS_MEMBERS = {
    *("compile", "fit", "evaluate", "predict", "embed", "recommend", "calibrate", "temperature"),
    *("from_preset", "around_preset", "save_to_preset", "export", "of", "known_labels_of"),
    *("prediction_table", "embedding_table", "fit_options", "evaluate_options", "predict_options"),
    *("from_frame", "tensors", "input_specs", "kinds"),
}
# What a user's subclass overrides or calls.
HOOKS = {
    "GraphLayer": {"convolve", "add_kernel", "add_bias"},
    "MessagePassing": {"message"},
    "Stack": {"make_layer"},
    "GraphTransform": {"transform", "output_width"},
    "NodeFeatures": {"measure"},
}


def current():
    return sorted([*_names("zoo", zoo), *_flags()])


def _names(path, module):
    own = [name for name, value in vars(module).items() if inspect.getmodule(value) is module]
    for name in getattr(module, "__all__", [name for name in own if not name.startswith("_")]):
        value, full = getattr(module, name), f"{path}.{name}"
        if isinstance(value, ModuleType):
            yield from _names(full, value)
        elif not (inspect.isfunction(value) or (inspect.isclass(value) and not issubclass(value, Warning))):
            yield full
        elif module is not zoo and name in zoo.__all__ and getattr(zoo, name) is value:
            yield f"{full} is zoo.{name}"
        else:
            yield from _class(full, value) if inspect.isclass(value) else [f"{full}({_arguments(value)})"]


def _class(path, kind):
    ours = [base for base in kind.__mro__ if base.__module__.startswith("tfgnn_zoo.")]
    yield from _constructor(
        path, [vars(base)["__init__"] for base in ours if "__init__" in vars(base)] or [kind]
    )
    names = [name for base in ours for name in (*vars(base), *inspect.get_annotations(base))]
    members = {name for name in names if not name.startswith("_")}
    if issubclass(kind, keras.Layer | keras.callbacks.Callback):
        members &= KERAS_MEMBERS | HOOKS.get(kind.__name__, set())
    for name in members:
        value = getattr(kind, name, None)
        if name.endswith("_options") and isinstance(value, tuple):
            yield from (f"{path}.{name.removesuffix('_options')} takes {option}" for option in value)
        else:
            yield f"{path}.{name}({_arguments(value)})" if callable(value) else f"{path}.{name}"
    if kind is zoo.tasks.Task:
        yield from (f"{path}.fit takes {option}" for option in _optional(kind.fit_graph))


def _constructor(path, inits):
    """The first signature that does more than pass `*args` on, and what `**kwargs` lets reach the others."""
    first = next((init for init in inits if "*args" not in _arguments(init)), inits[0])
    yield f"{path}({_arguments(first)})"
    if "**" in _arguments(first):
        own = inspect.signature(first).parameters
        others = {str(each) for init in inits for each in _optional(init) if each.name not in own}
        yield from [f"{path} takes {', '.join(sorted(others))}"] if others else []


def _optional(function):
    return [
        _plain(each)
        for each in inspect.signature(function).parameters.values()
        if each.default is not each.empty
    ]


def _arguments(function):
    parameters = [
        _plain(each) for each in inspect.signature(function).parameters.values() if each.name != "self"
    ]
    return str(inspect.Signature(parameters))[1:-1]


def _plain(parameter):
    return parameter.replace(annotation=parameter.empty)


def _flags():
    for name, command in typer.main.get_command(app).commands.items():
        positional = [each.metavar for each in command.params if each.param_type_name == "argument"]
        yield " ".join(["tfgnn-zoo", name, *positional])
        for each in command.params:
            if each.param_type_name == "option":
                default = f" = {each.default}" if each.default else ""
                yield f"tfgnn-zoo {name} {' '.join(each.opts + each.secondary_opts)}{default}"


if __name__ == "__main__":
    FROZEN.write_text("\n".join(current()) + "\n")
