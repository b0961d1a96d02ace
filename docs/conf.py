"""The manual as a site. From the project's root: sphinx-build -W -c docs . site"""

import importlib
import inspect
import pkgutil

from tapisserie_env import __version__

project, release = "Tapisserie", __version__
extensions = ["myst_parser", "sphinx.ext.autodoc"]
root_doc, html_theme = "docs/index", "furo"
include_patterns, exclude_patterns = ["*.md", "docs/**"], [".*", "site", "runs", "tests"]
html_show_copyright = html_copy_source = False
highlight_language, default_role, myst_heading_anchors = "text", "literal", 3

autodoc_default_options = {"members": True, "show-inheritance": True}
autodoc_member_order, autodoc_inherit_docstrings = "bysource", False
add_module_names, toc_object_entries_show_parents = False, "hide"
python_use_unqualified_type_names, maximum_signature_line_length = True, 90

PACKAGES = "tapisserie_env", "tapisserie_policies", "tapisserie_training"
NOT_PUBLIC = "For our own code", "Alias for field"  # how such a member's docstring begins
BUILT_OTHERWISE = "Options", "Config", "Graph", "Deck", "Board", "SeatHistory", "TimeStep"


def public_modules():
    for package in map(importlib.import_module, PACKAGES):
        inner = pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
        modules = package, *(importlib.import_module(each.name) for each in inner)
        yield from (module for module in modules if hasattr(module, "__all__"))


def entry(name, value):
    if inspect.isclass(value) and value.__name__ == name:
        return f".. autoclass:: {name}" + "()" * (name in BUILT_OTHERWISE)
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


def setup(app):
    app.connect("source-read", write_reference)
    app.connect("autodoc-skip-member", hide)
