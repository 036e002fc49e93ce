"""Matches the name of a class in a suite with the classes that a worker reports."""


def names_a_class(name: str, classes: list[str]) -> bool:
    """Whether `name` is one of the fully qualified `classes`.

    Packages re-export their classes, so modules may be left out:
    `json.JSONDecodeError` names `json.decoder.JSONDecodeError`.
    """
    *modules, bare_name = name.split(".")
    required_modules = set(modules) - {"src"}  # a folder, and seldom a package
    for qualified in classes:
        *its_modules, its_name = qualified.split(".")
        if its_name == bare_name and required_modules.issubset(its_modules):
            return True
    return False
