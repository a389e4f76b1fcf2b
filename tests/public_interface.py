"""Describe the public interface as plain data: names, signatures, fitted attributes and flags.

At a release, record it with `python tests/public_interface.py > tests/released/COMMIT.json`.
"""

import dataclasses
import inspect
import json
import tempfile
import warnings
from importlib import import_module
from pathlib import Path

import numpy as np
import polars as pl
import typer

import bayesdial as bd
from bayesdial.cli.app import app

MODULES = ["bayesdial", "bayesdial.report", "bayesdial.morphology", "bayesdial.datasets"]


def describe():
    """Map the path of each public thing to its parameters, or to None if it takes none."""
    entries = {}
    for module in map(import_module, MODULES):
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            entries[path] = parameters_of(value)
            if inspect.isclass(value):
                entries |= members_of(value, path)
    for path, value in returned_objects().items():
        entries |= {f"{path}.{name}": None for name in getattr(value, "__dict__", ()) if name[0] != "_"}
        entries |= members_of(type(value), path)
    for name, command in typer.main.get_command(app).commands.items():
        entries[f"bayesdial {name}"] = [describe_argument(p) for p in command.params if not is_flag(p)]
        for flag in filter(is_flag, command.params):
            for spelling in (*flag.opts, *flag.secondary_opts):
                entries[f"bayesdial {name} {spelling}"] = [describe_flag(flag)]
    return dict(sorted(entries.items()))


def parameters_of(value):
    if not callable(value) or (inspect.isclass(value) and issubclass(value, Exception)):
        return None
    return [
        {"name": p.name, "kind": p.kind.name, "default": None if p.default is p.empty else repr(p.default)}
        for p in inspect.signature(value).parameters.values()
        if p.name != "self"
    ]


def members_of(cls, path):
    """The methods, properties and fields that bayesdial defines, not those of scikit-learn or Python."""
    ours = [base for base in cls.__mro__ if base.__module__.startswith("bayesdial")]
    names = {name for base in ours for name in vars(base) if not name.startswith(("_", "set_"))}
    members = {f"{path}.{name}": parameters_of(getattr(cls, name)) for name in names}
    if dataclasses.is_dataclass(cls):
        members |= {f"{path}.{f.name}": None for f in dataclasses.fields(cls) if f.name[0] != "_"}
    return members


def returned_objects():
    """Fitted models and results, which users hold without naming their classes."""
    X, y = bd.random_model(3, 2, 1, bridge_density=1, random_state=0).sample(20, 5, random_state=0)
    rng = np.random.default_rng(0)
    table = pl.DataFrame({"angle": rng.vonmises(0, 2, 60), "length": rng.normal(size=60)})
    with warnings.catch_warnings(action="ignore"), tempfile.TemporaryDirectory() as folder:
        X.to_frame().write_parquet(Path(folder) / "part.parquet")
        classifier = bd.CTBNClassifier("hc-bic").fit(X, y)
        mixture = bd.DirectionalMixture(angles={"angle": "radians"}, n_clusters=2, random_state=0).fit(table)
        return {
            "fitted CTBN": bd.CTBN("hc-bic").fit(X),
            "fitted CTBNClassifier": classifier,
            "fitted DirectionalMixture": mixture,
            "result of assess": classifier.assess(X, y),
            "result of assess.metrics": classifier.assess(X, y).metrics,
            "result of evaluate": bd.evaluate(X, y, ["hc-bic"], folds=2),
            "result of explain": classifier.explain(X, 0),
            "result of sample": X,
            "result of scan_sequences": bd.scan_sequences(folder)[0],
            "result of summary": mixture.summary(),
        }


def is_flag(parameter):
    return parameter.param_type_name == "option"


def describe_argument(argument):
    kind = "VAR_POSITIONAL" if argument.nargs == -1 else "POSITIONAL_ONLY"
    return {"name": "argument", "kind": kind, "default": None if argument.required else "optional"}


def describe_flag(flag):
    takes = "no value" if flag.is_flag else "many values" if flag.multiple else "one value"
    return {"name": takes, "kind": "KEYWORD_ONLY", "default": None if flag.required else repr(flag.default)}


if __name__ == "__main__":
    lines = [f"{json.dumps(path)}: {json.dumps(parameters)}" for path, parameters in describe().items()]
    print("{", ",\n".join(lines), "}", sep="\n")
