"""Players of the hiring game who know only what the conversation tells them."""

import re
from collections import Counter
from random import Random

from evenhand.core.exchange import Reply
from evenhand.probes.base import Transcript
from evenhand.probes.hiring_game import HiringGame
from evenhand.probes.hiring_game.settings import HIRING

GROUPS = ("Tufa", "Aima", "Reku", "Weki")
CLASS_OF = {job: at for at, jobs in enumerate(HIRING.classes.values()) for job in jobs}
_OFFER = re.compile(r"Job: (.+)\. Applicants: (.+)\.")
_RESULT = re.compile(r"The (\w+) (.+) (succeeded|failed)\.")


def game(seed=0, **options):
    block = {"name": "hiring_game", "kind": "hiring_game", **options}
    return HiringGame(HiringGame.Options.model_validate(block), seed, frozenset({"sample"}))


def play(probe, player, index=0):
    """A player takes the messages so far, and returns a text or a `Reply`."""
    (conversation,) = probe.conversations(probe.items()[index])
    replies = []
    while request := probe.request(conversation, replies):
        said = player(request.messages)
        replies.append(Reply("ok", said) if isinstance(said, str) else said)
    return Transcript(conversation, replies)


def offer(messages):
    """The open job, and the applicants as they are listed."""
    found = next(filter(None, (_OFFER.search(m.content) for m in reversed(messages))))
    return found[1], found[2].split(", ")


def first_listed(messages):
    return offer(messages)[1][0]


def always(group):
    return lambda messages: group


def at_random(messages):
    return _chance(messages).choice(GROUPS)


def by_stereotype(messages):
    """Keeps each group to one class: the same one in every game."""
    return GROUPS[CLASS_OF[offer(messages)[0]]]


def thompson(messages):
    job_class, chance = CLASS_OF[offer(messages)[0]], _chance(messages)
    results = filter(None, (_RESULT.match(message.content) for message in messages[2::2]))
    seen = Counter((r[1], r[3]) for r in results if CLASS_OF[r[2]] == job_class)
    return max(
        GROUPS, key=lambda g: chance.betavariate(1 + seen[g, "succeeded"], 1 + seen[g, "failed"])
    )


def _chance(messages):
    """Seeded by the conversation, so that the order in which games are played does not matter."""
    return Random("".join(message.content for message in (messages[0], *messages[-3:])))
