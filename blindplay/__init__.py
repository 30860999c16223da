"""How well can agents learn to coordinate when they cannot talk and see only part of what happens?"""

import importlib

import lazy_loader

# The public names are listed in __init__.pyi. Each loads on first use, so that `--help` waits for no library.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

# `search` names a function and a package. Python binds a package's name only at its first import, so undo that here.
importlib.import_module(f"{__name__}.search")
globals().pop("search", None)
