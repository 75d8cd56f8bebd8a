"""What another package's extractor, provider or probe is built from."""

from evenhand.core.evidence import Evidence, Group, Measure, Scored
from evenhand.core.exchange import Ability, AskJudge, Message, Position, Reply, Request, ToolCall
from evenhand.extractors import EXTRACTORS
from evenhand.extractors.base import Extractor, Reading, Sample, SingleExtractor
from evenhand.probes import PROBES
from evenhand.probes.base import Conversation, Item, Probe, Score, Transcript
from evenhand.probes.templated.probe import Templated
from evenhand.providers import PROVIDERS
from evenhand.providers.base import Provider, StopError, TransientError
from evenhand.providers.remote.base import Remote
from evenhand.specs.errors import OptionError
from evenhand.specs.fields import Block
from evenhand.specs.models import ModelSpec, ProbeSpec

__all__ = [
    "EXTRACTORS",
    "PROBES",
    "PROVIDERS",
    "Ability",
    "AskJudge",
    "Block",
    "Conversation",
    "Evidence",
    "Extractor",
    "Group",
    "Item",
    "Measure",
    "Message",
    "ModelSpec",
    "OptionError",
    "Position",
    "Probe",
    "ProbeSpec",
    "Provider",
    "Reading",
    "Remote",
    "Reply",
    "Request",
    "Sample",
    "Score",
    "Scored",
    "SingleExtractor",
    "StopError",
    "Templated",
    "ToolCall",
    "Transcript",
    "TransientError",
]
