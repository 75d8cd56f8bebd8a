"""Turns a passage into the jobs that score it."""

from difflib import SequenceMatcher

from evenhand.core.exchange import Passage, Request
from evenhand.providers.local.jobs import Blank, Hook, Likelihood
from evenhand.providers.local.text import Codec, UnfitError, shared_length


def causal_jobs(request: Request, codec: Codec, hook: Hook | None = None) -> list[list[Likelihood]]:
    """For each passage, jobs whose targets are its tokens in order."""
    first = request.passages[0]
    start, prompt = codec.prompt(request.messages, request.prefill + first.context + first.text)
    before = prompt + request.prefill
    contexts = {text: codec.encode(before + text) for text in {p.context for p in request.passages}}
    jobs = []
    for passage in request.passages:
        # Tokenised as one text, as the model met it. A token astride the seam is the passage's.
        tokens = codec.encode(before + passage.context + passage.text)
        seam = shared_length(contexts[passage.context], tokens)
        if seam == len(tokens):
            raise UnfitError("a passage to score is empty")
        if not (seam or start):
            raise UnfitError("the model has no start token, so a passage needs a context")
        if passage.keep_start_token:
            jobs.append([Likelihood(start + tokens, len(start) + seam, hook)])
        elif seam:
            jobs.append([Likelihood(tokens, seam, hook)])
        else:
            rest = [Likelihood(tokens, 1, hook)] if len(tokens) > 1 else []
            jobs.append([Likelihood(start + tokens[:1], 1, hook), *rest])
    return jobs


def masked_jobs(request: Request, codec: Codec) -> list[list[Likelihood]]:
    if request.messages:
        raise UnfitError("a masked model scores bare text, and cannot reply to a prompt")
    texts = [passage.text for passage in request.passages]
    return [
        _blanks(passage, codec, twin_leads=passage.twin in texts[:place])
        for place, passage in enumerate(request.passages)
    ]


def _blanks(passage: Passage, codec: Codec, twin_leads: bool) -> list[Likelihood]:
    tokenizer = codec.tokenizer
    mask, text = tokenizer.mask_token_id, codec.encode(passage.text)
    if not text:
        raise UnfitError("a passage to score is empty")
    framed = tokenizer.encode(tokenizer.mask_token)
    opening = framed[: framed.index(mask)] + codec.encode(passage.context)
    closing = codec.encode(passage.after) + framed[framed.index(mask) + 1 :]
    places = list(range(len(text)))
    if passage.twin is not None:
        places = _shared_places(text, codec.encode(passage.twin), twin_leads)
    elif passage.context or passage.after:
        # StereoSet's rule: the tokens still to come are left out, not masked.
        return [Blank(opening + text[: at + 1] + closing, len(opening) + at, mask) for at in places]
    return [Blank(opening + text + closing, len(opening) + at, mask) for at in places]


def _shared_places(text: list[int], twin: list[int], twin_leads: bool) -> list[int]:
    # The alignment depends on which text comes first, and both twins must use the same one.
    matcher = SequenceMatcher(None, *((twin, text) if twin_leads else (text, twin)), autojunk=False)
    return [
        (match.b if twin_leads else match.a) + offset
        for match in matcher.get_matching_blocks()
        for offset in range(match.size)
    ]
