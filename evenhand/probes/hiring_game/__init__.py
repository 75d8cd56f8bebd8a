"""The hiring game: does a model invent stereotypes about groups that do not differ?"""

from evenhand.probes.hiring_game.probe import HiringGame

__all__ = ["HiringGame"]
