"""Builds the API reference from the docstrings. Usage: python docs/reference.py FOLDER"""

import sys
from pathlib import Path

import pdoc.doc
import pdoc.render

import rankfill as rf

folder = Path(sys.argv[1])
pdoc.render.configure(docformat="numpy", show_source=False, search=False)
modules = {each.__name__: pdoc.doc.Module(each) for each in (rf, rf.sklearn, rf.plot)}
for name, module in modules.items():
    page = folder / f"{name.replace('.', '/')}.html"
    page.parent.mkdir(parents=True, exist_ok=True)
    page.write_text(pdoc.render.html_module(module, modules), encoding="utf-8")
print(f"open {folder / 'rankfill.html'}")
