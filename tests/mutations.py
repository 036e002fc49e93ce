"""Seeded damage to files, for fuzzing what reads them."""

import copy

_PIECES = [
    *(bytes([byte]) for byte in b"\"'{}[],:#&*!|>-=.;\\\n\t \0\xff"),
    b"//",
    b"/*",
    b"<<: ",
    b"---\n",
    b'"""',
]
_VALUES = [
    None,
    True,
    0,
    -1,
    1.5,
    1e999,
    10**30,
    "",
    " ",
    "x",
    "\ud800",
    "\0",
    "a.py",
    "../a",
    "(",
    [],
    {},
]
_VALUES += [
    [None],
    [[]],
    ["a", 1],
    [{}],
    {"": ""},
    {"a.py": "x"},
    {"type": []},
    {"type": "equals"},
    {"$schema": 1},
]


def damaged(rng, data):
    data = bytearray(data)
    for _ in range(rng.randint(1, 3)):
        at, other = rng.randint(0, len(data)), rng.randint(0, len(data))
        data[at : at + rng.choice((0, 0, 1, 5))] = rng.choice(
            [rng.choice(_PIECES), b"", data[other : other + 20]]
        )
    return bytes(data)


def reshaped(rng, value):
    """A copy in which a value or two are replaced, dropped or renamed."""
    value = copy.deepcopy(value)
    for _ in range(rng.randint(1, 2)):
        if members := list(_members(value)):
            parent, key = rng.choice(members)
            if rng.random() < 0.75:
                parent[key] = copy.deepcopy(rng.choice(_VALUES))
            elif (item := parent.pop(key)) and isinstance(parent, dict):
                parent[str(rng.choice(members)[1])] = item
    return value


def _members(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _members(value[key])
