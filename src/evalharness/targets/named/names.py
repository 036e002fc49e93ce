"""The name of a `[targets.NAME]` table."""


def stands_for_function(name: str) -> bool:
    """An entry named `app/triage.py:classify` is called in place of that function."""
    return ":" in name


def table_of(name: str) -> str:
    """The entry's place in the config, as TOML spells it."""
    is_bare = name.isascii() and name.replace("_", "a").replace("-", "a").isalnum()
    return f"targets.{name}" if is_bare else f'targets."{name}"'
