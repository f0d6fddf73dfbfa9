"""Whether output goes to a notebook."""

import sys


def is_notebook() -> bool:
    """A plain program can have imported IPython too, so this asks for a running kernel."""
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")
