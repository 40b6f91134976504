"""Tune PID controllers with optimisation and neural networks.

`__init__.pyi` lists the public names. Each loads its module on first use, so that importing pidlab
is instant.
"""

import lazy_loader

__version__ = "0.1.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
