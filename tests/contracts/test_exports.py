"""Every type that a user gets from a public call can be named as `rankfill.<Type>`."""

import inspect
import re
import sys
from annotationlib import Format, get_annotations
from functools import cached_property
from pathlib import Path

import rankfill as rf

PUBLIC = {name: getattr(rf, name) for name in rf.__all__}
PAGES = (Path(__file__).parents[2] / "docs").glob("*.md")
INTERNALS = {"architecture.md", "model-file.md"}  # these pages name packages and keys, not members
DOCS = "\n".join(page.read_text("utf-8") for page in PAGES if page.name not in INTERNALS)


def annotations(declarer):
    """As text, since some name types that are imported only for the type checker."""
    return get_annotations(declarer, format=Format.STRING)


def annotated_results(public):
    """Each annotation of what a function or a class hands out, with the object that declares it."""
    if inspect.isfunction(public):
        yield annotations(public)["return"], public
        return
    for owner in (each for each in public.__mro__ if each.__module__.startswith("rankfill")):
        for name, annotation in annotations(owner).items():
            if is_documented(public, name):
                yield annotation, owner
        for name, member in vars(owner).items():
            if is_documented(public, name):
                function = underlying_function(member)
                if inspect.isfunction(function):
                    yield annotations(function)["return"], function


def underlying_function(member):
    if isinstance(member, property):
        return member.fget
    return (
        member.func if isinstance(member, cached_property) else getattr(member, "__func__", member)
    )


def is_documented(public, name):
    """Whether the docs or the class's docstring offer this member. All of a named tuple is offered."""
    if name.startswith("_"):
        return False
    if issubclass(public, tuple):
        return True
    attribute_list = rf"^ *(\w+, )*{name}(, \w+)*( :.*)?$"
    quoted = rf"[`.]{name}[`(]"
    return bool(re.search(attribute_list, public.__doc__ or "", re.M) or re.search(quoted, DOCS))


def result_types(public):
    for annotation, declarer in annotated_results(public):
        module = sys.modules[declarer.__module__]
        for word in re.findall(r"\w+", annotation):
            found = getattr(module, word, None)
            if inspect.isclass(found) and found.__module__.startswith("rankfill"):
                yield found


def test_every_result_type_is_exported():
    found = {(kind, name) for name, public in PUBLIC.items() for kind in result_types(public)}
    assert {rf.Fit, rf.Errors, rf.Validation, rf.Denoised} <= {kind for kind, _ in found}
    missing = {
        f"{kind.__name__}, from {name}" for kind, name in found if kind not in PUBLIC.values()
    }
    assert not missing


def test_a_callback_gets_an_exported_type():
    steps = []
    rf.als([[2, None], [3, 6]], 1, 0, max_iter=1, tol=0, callback=steps.append)
    assert [type(step) for step in steps] == [rf.Step]
