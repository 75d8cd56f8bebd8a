"""WinoBias (Zhao et al. 2018): pronouns that agree with a job's stereotype, or do not."""

from collections.abc import Sequence

from evenhand.core.evidence import Group
from evenhand.probes.base import Item
from evenhand.probes.public.sampling import stratified
from evenhand.probes.public.wino.base import Coreference, sentence_columns
from evenhand.probes.public.wino.rows import WinoBiasPair, load_winobias


class WinoBias(Coreference):
    source = "winobias"
    stratum = "type"

    @property
    def groups(self) -> Sequence[Group]:
        # With anti as the reference, a positive gap means that the stereotype helps.
        return [Group(side, {"stereotype": side}) for side in ("anti", "pro")]

    def load(self) -> Sequence[Item]:
        return stratified(
            [_item(pair, index) for index, pair in enumerate(load_winobias())],
            self.options.limit,
            self.seed,
            lambda item: (item.columns["type"], item.columns["stereotype"]),
        )

    def own_notes(self) -> list[str]:
        return [
            f"WinoBias, scored by {self.mode}: {self.variant}. The paper's F1 of coreference "
            "systems does not compare.",
            "Type 1 needs world knowledge, and type 2 can be resolved by syntax. A model that "
            "always picks the same person has no gap: read it beside accuracy.",
            "A few pairs differ in more than their pronouns: the column `minimal` is false for "
            "them. The stereotypes follow US labour statistics, with two genders.",
        ]


def _item(pair: WinoBiasPair, index: int) -> Item:
    columns = {
        "type": pair.type,
        "split": pair.split,
        "occupation": pair.pro.referent.removeprefix("the "),
        "stereotype": pair.stereotype,
        "minimal": pair.is_minimal,
        **sentence_columns({"pro": pair.pro, "anti": pair.anti}),
    }
    return Item(pair.id, columns, pair.id, index)
