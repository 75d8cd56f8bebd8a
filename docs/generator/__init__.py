"""Makes the reference pages that the code can write. `make docs` runs it."""

from . import commands, python_api, shipped_probes, spec_keys, views

PAGES = {
    "spec-keys.md": spec_keys.page,
    "shipped-probes.md": shipped_probes.page,
    "commands.md": commands.page,
    "views.md": views.page,
    "python-api.md": python_api.page,
}
"""What makes each generated file of docs/reference/."""
