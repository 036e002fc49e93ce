"""What to write for the type of an assertion as other tools name it."""

from collections.abc import Collection

# Each with our type, and the keys that it then needs.
_VARIANTS = {
    "icontains": ("contains", "`ignoreCase: true`"),
    "contains-any": ("contains", "`anyOf`"),
    "icontains-any": ("contains", "`anyOf`", "`ignoreCase: true`"),
    "regex": ("matches", "`pattern`"),
    "is-json": ("json-schema", "`schema`", "`parse: json`"),
}


def spelling_hint(word: str, types: Collection[str]) -> str | None:
    """For a word such as `not-contains`, which is none of the `types`."""
    name = word.lower().replace("_", "-").replace(" ", "-")
    is_negated = name.startswith("not")
    name = name.removeprefix("not").removeprefix("-")
    ours, *keys = _VARIANTS.get(name, (name,))
    if is_negated:
        keys.append("`not: true`")
    if ours not in types or not keys:
        return None
    return f"Write `type: {ours}` with {' and '.join(keys)}."
