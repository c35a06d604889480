"""The notebook widget behind ``plot.explore``."""

from svmforms.plot.explorer.widget import Explorer

__all__ = ["Explorer"]
