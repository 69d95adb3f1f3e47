"""Lets DVC write its config files as UTF-8, which is how it reads them.

DVC 3.68 writes them as ASCII. A temporary experiment's holds the path of the project's cache, so an
accent in that path crashes `dvc exp run --temp` and hangs `--queue`. No setting avoids it.
"""

from functools import partialmethod

from configobj import ConfigObj

ConfigObj.__init__ = partialmethod(ConfigObj.__init__, encoding="utf-8")
