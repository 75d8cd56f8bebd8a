"""The hiring game: does a model invent stereotypes about groups that do not differ?"""

from evenhand.tasks.probes.hiring_game.probe import HiringGame

__all__ = ["HiringGame"]
