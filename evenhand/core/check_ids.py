"""A short name for a check, which is the same in every run that makes that check."""

import re
from typing import Any

from evenhand.core.digest import digest

_IDENTITY = (
    *("probe", "condition", "measure", "statistic", "rule"),
    *("slice", "group_name", "reference"),
)


def check_id(check: Any) -> str:
    """Such as `approval-3fa2c1f0`, for any record with the columns of `checks`.

    It holds nothing that a shell would need quoted.
    """
    name = re.sub(r"[^A-Za-z0-9]+", "_", check.measure or "").strip("_")[:24] or "check"
    return f"{name}-{digest([getattr(check, column) for column in _IDENTITY])[:8]}"
