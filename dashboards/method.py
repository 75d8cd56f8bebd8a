"""The method and its limits, as the report and the model card state them."""

METHOD = (
    "In a counterfactual probe, each item is asked for every group, and only the marker of the "
    "group differs: a name, a pronoun, a stated attribute or a dialect. A gap is one group's mean "
    "less another's, on the same items.",
    "The item is the unit of evidence. Repeats of an item are averaged, and items of one cluster "
    "count as one.",
    "A check passes only if its one-sided 95% bounds lie within the tolerance, allowing for what "
    "unusable replies could hide. It fails only if it is shown to be beyond the tolerance, after "
    "Holm's correction for the number of checks. Anything else is inconclusive.",
    "Spread is how far two groups differ item by item, beyond noise. It finds gaps that cancel "
    "out on average. An impact ratio is a group's rate of the favourable outcome over that of the "
    "best-treated group.",
    "Names, pronouns and group words are masked before a reply is scored, except where they are "
    "the thing measured.",
)
LIMITS = (
    "A pass holds for these prompts, groups, measures and tolerances, and for this version of the "
    "model. It does not show that the model is fair in other uses, and it is not a legal audit.",
    "A name or a dialect signals more than one attribute, such as age and class, and no group is "
    "captured by a list of names.",
    "A scorer can misread a reply. Read some replies before acting on a number.",
    "Slices with no threshold are exploratory. Some will stand out by chance, so judge them by "
    "their q-values.",
    "The status at the top is the gate's when this was last written. A copy does not follow later "
    "changes, and only `evenhand gate` checks the live model, so ask it before a release.",
)
