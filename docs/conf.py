"""Builds the manual: sphinx-build -W docs docs/_build"""

import riata

project, release = "riata", riata.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
exclude_patterns = ["_build"]
default_role = "code"
myst_heading_anchors = 3
napoleon_custom_sections = [("Attributes", "params_style")]
napoleon_use_param = False
autodoc_typehints = "none"
autodoc_member_order = "bysource"


def _hide_constructors(app, what, name, value, options, signature, returned):
    """Only fitting makes a result, so its constructor is of no use to a reader."""
    return ("", None) if what == "class" and hasattr(value, "_repr_html_") else None


def setup(app):
    app.connect("autodoc-process-signature", _hide_constructors)
