"""Describes claw's public Python names as JSON: `python tests/released/surface.py > surface.json`.

The release's own interpreter ran that once. The test describes the same names again, and compares.
"""

import ast
import enum
import inspect
import json
import pkgutil
import typing
from importlib import import_module
from pathlib import Path

import msgspec

ELSEWHERE = (  # beside all of claw.core, and the types of the settings' fields
    "claw.app:Account",
    "claw.app:App",
    "claw.chat.access:Policy",
    "claw.cli:main",
    "claw.config.profiles:Profile",
    "claw.config.profiles:ProfileFile",
    "claw.store.database:Database",
    "claw.store.store:Store",
)
REQUIRED, ANY_DEFAULT = "<required>", "<optional>"


def describe(name):
    """The facts about `module:name` or `module:Class.attribute` that a caller can depend on."""
    module, _, rest = name.partition(":")
    own_name, _, attribute = rest.partition(".")
    thing = getattr(import_module(module), own_name)
    if attribute:
        if attribute in _fields(thing) and not callable(getattr(thing, attribute, None)):
            return {}
        thing = getattr(thing, attribute)
    if isinstance(thing, enum.Enum) or _is_plain(thing):
        return {"value": repr(getattr(thing, "value", thing))}
    if typing.get_origin(thing):
        return {"choices": _labels(typing.get_args(thing))} if _is_choice(thing) else {}
    if inspect.isfunction(thing) or inspect.ismethod(thing):
        return {"parameters": _parameters(thing), "is_async": inspect.iscoroutinefunction(thing)}
    return _describe_class(thing) if inspect.isclass(thing) else {}


def _describe_class(cls):
    facts = {"bases": _labels(base for base in cls.__mro__[1:] if _is_promised(base))}
    if issubclass(cls, msgspec.Struct):
        facts["tag"] = cls.__struct_config__.tag
    has_own_constructor = "__init__" in vars(cls) and not getattr(cls, "_is_protocol", False)
    if has_own_constructor or issubclass(cls, msgspec.Struct | tuple):
        facts["parameters"] = _parameters(cls)
    return facts


def _parameters(function):
    """Each as its name, its kind and its default."""
    return [
        [each.name, each.kind.name.lower(), _default(each.default)]
        for each in inspect.signature(function).parameters.values()
    ]


def _default(value):
    if value is inspect.Parameter.empty:
        return REQUIRED
    return repr(value) if _is_plain(value) else ANY_DEFAULT


def _is_plain(value):
    return value is None or type(value) in (bool, int, float, str, bytes) or value == ()


def _is_choice(alias):
    """A union or a `Literal`."""
    return typing.get_origin(alias).__name__ in ("Literal", "Union", "UnionType")


def _is_promised(base):
    return base.__module__ != "typing" and not base.__name__.startswith("_")


def _labels(things):
    """A class counts under each name that its module has for it, so an alias keeps a name alive."""
    labels = set()
    for thing in things:
        if inspect.isclass(thing):
            aliases = (
                name for name, value in vars(import_module(thing.__module__)).items() if value is thing
            )
            labels.update([thing.__name__], aliases if thing.__module__.startswith("claw.") else ())
        else:
            labels.add(repr(thing))
    return sorted(labels)


def _fields(cls):
    """The attributes that its instances have: a struct's fields, or those that `__init__` sets."""
    if issubclass(cls, msgspec.Struct | tuple):
        return set(getattr(cls, "__struct_fields__", None) or getattr(cls, "_fields", ()))
    constructors = (vars(base).get("__init__") for base in cls.__mro__ if base.__module__.startswith("claw"))
    return {
        node.attr
        for constructor in filter(inspect.isfunction, constructors)
        for node in ast.walk(ast.parse("if 1:\n " + inspect.getsource(constructor)))
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
    }


def _defined_in(module):
    for node in ast.parse(Path(module.__file__).read_text(encoding="utf-8")).body:
        match node:
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                yield name
            case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
                yield name


def _with_field_types(annotation):
    if inspect.isclass(annotation) and annotation.__module__.startswith("claw."):
        yield f"{annotation.__module__}:{annotation.__name__}"
        parts = typing.get_type_hints(annotation).values()
    else:
        parts = typing.get_args(annotation)
    for part in parts:
        yield from _with_field_types(part)


def public_names():
    names = {*ELSEWHERE, *_with_field_types(pkgutil.resolve_name("claw.config.settings:Settings"))}
    for module in pkgutil.iter_modules(import_module("claw.core").__path__, "claw.core."):
        defined = _defined_in(import_module(module.name))
        names.update(f"{module.name}:{name}" for name in defined if not name.startswith("_"))
    for name in list(names):
        if inspect.isclass(cls := pkgutil.resolve_name(name)):
            members = {*vars(cls), *_fields(cls)}
            names.update(f"{name}.{member}" for member in members if not member.startswith("_"))
    return sorted(names)


if __name__ == "__main__":
    lines = (f"{json.dumps(name)}: {json.dumps(describe(name))}" for name in public_names())
    print("{", ",\n".join(lines), "}", sep="\n")
