"""The kinds of named target, and the type of a `[targets.NAME]` table."""

from typing import TYPE_CHECKING

from evalharness.targets.named.settings import NamedSettings
from evalharness.targets.table_kinds import union_of_kinds

# The key that chooses a kind in the table, and the kind's settings model.
_KINDS = {
    "command": "evalharness.targets.named.settings:CommandTarget",
    "http": "evalharness.targets.named.settings:HttpTarget",
    "prompt": "evalharness.targets.named.settings:PromptTarget",
}

if TYPE_CHECKING:
    TargetSettings = NamedSettings
else:
    TargetSettings = union_of_kinds(_KINDS)
