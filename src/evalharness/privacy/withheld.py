"""What a user is told of a key that the code under test was not given."""


def pass_env_hint(name: str) -> str:
    return (
        f"{name} was withheld from the code under test."
        f' To pass it on, add `pass_env = ["{name}"]` to evalharness.toml.'
    )
