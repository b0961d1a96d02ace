"""The manual as a site. From the project's root: sphinx-build -E -W -c docs . site"""

import enum
import importlib
import inspect
import pkgutil
import re

from numpy.typing import ArrayLike
from sphinx.util.typing import stringify_annotation

from tapisserie_env import __version__

project, release = "Tapisserie", __version__
extensions = ["myst_parser", "sphinx.ext.autodoc"]
root_doc, html_theme = "docs/index", "furo"
include_patterns, exclude_patterns = ["*.md", "docs/**"], [".*", "site", "runs", "tests"]
html_show_copyright = html_copy_source = False
highlight_language, default_role, myst_heading_anchors = "text", "literal", 3

autodoc_default_options = {"members": True, "show-inheritance": True}
autodoc_member_order, autodoc_inherit_docstrings = "bysource", False
autodoc_type_aliases = {"ArrayLike": "ArrayLike"}
add_module_names, toc_object_entries_show_parents = False, "hide"
python_use_unqualified_type_names, maximum_signature_line_length = True, 90

PACKAGES = "tapisserie_env", "tapisserie_policies", "tapisserie_training"
NOT_PUBLIC = "For our own code"  # how such a member's docstring begins
BUILT_OTHERWISE = "Options", "Config", "Graph", "Deck", "Board", "SeatHistory", "TimeStep"


def public_modules():
    for package in map(importlib.import_module, PACKAGES):
        inner = pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
        modules = package, *(importlib.import_module(each.name) for each in inner)
        yield from (module for module in modules if hasattr(module, "__all__"))


def entry(name, value):
    if inspect.isclass(value) and value.__name__ == name:
        members = "\n   :undoc-members:" * issubclass(value, enum.Enum)
        return f".. autoclass:: {name}" + "()" * (name in BUILT_OTHERWISE) + members
    if inspect.isfunction(value):
        return f".. autofunction:: {name}"
    return f".. py:data:: {name}" + f"\n   :value: {value!r}" * (len(repr(value)) < 90)


def write_reference(app, page, source):
    if page == "docs/reference":
        for module in public_modules():
            title = f"{module.__name__}\n{'-' * len(module.__name__)}"
            names = [name for name in module.__all__ if name != "tapisserie_v0"]  # it has a section
            entries = (entry(name, getattr(module, name)) for name in names)
            source[0] += "\n\n".join(["", title, f".. py:module:: {module.__name__}", *entries])


def hide(app, kind, name, member, skip, options):
    return skip or str(getattr(member, "__doc__", "")).startswith(NOT_PUBLIC)


def drop_filler(app, kind, name, member, options, lines):
    lines[:] = [line for line in lines if not line.startswith("Alias for field")]


def shorten(app, kind, name, member, options, *parts):
    """NumPy's aliases would be spelled out over several lines."""

    def short(part):
        part = part.replace(stringify_annotation(ArrayLike, "smart"), "ArrayLike")
        return re.sub(
            r"~numpy\.ndarray\[tuple\[.*?\], ~numpy\.dtype\[(.*?)\]\]", r"NDArray[\1]", part
        )

    return tuple(part and short(part) for part in parts)


def setup(app):
    app.connect("autodoc-process-docstring", drop_filler)
    app.connect("autodoc-process-signature", shorten)
    app.connect("source-read", write_reference)
    app.connect("autodoc-skip-member", hide)
