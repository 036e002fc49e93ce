"""The files that an error says are absent."""

import os
import re

from evalharness.targets.causes.evidence import ErrorFacts

_ABSENT_FILE_PATTERNS = [
    # No such file or directory: 'a.txt'
    re.compile(r"(?i)no such file or directory(?::|, \w+) ['\"]([^'\"\n]+)['\"]"),
    # python: can't open file 'a.py'
    re.compile(r"can't open file '([^'\n]+)'"),
    # sh: ./search: not found
    re.compile(r"(?im)(?<![^\s'\"])([^\s:'\"]+)['\"]?: (?:no such file|not found$)"),
    # sh: cannot open a.txt: No such file
    re.compile(r"cannot open ([^\s:]+): No such file"),
    # Directory `index` does not exist
    re.compile(
        r"(?i)\b(?:file|path|directory) ['\"`]?([^\s'\"`]+)['\"`]?"
        r" (?:does not exist|not found)"
    ),
]
# Cannot find module './a', and perhaps the file that required it.
_NODE_MODULE = re.compile(
    r"Cannot find module '([./][^'\n]*)'(?:\nRequire stack:\n- (.+))?"
)
# src/app.ts:1: Could not resolve "./a"
_BUNDLED_MODULE = re.compile(r'(?m)^(.+?):\d+: Could not resolve "([./][^"\n]*)"')
_PYTHON_MODULE = re.compile(r"No module named '?([\w.]+)")
_PYTHON_MEMBER = re.compile(r"cannot import name '(\w+)' from '([\w.]+)'")

_NODE_IMPLIED_ENDINGS = ("", ".js", ".ts", ".json", "/index.js", "/index.ts")


def absent_paths(error: ErrorFacts) -> list[str]:
    """Each is absolute or relative to the root. A module may be any of several."""
    if error.path:
        return [error.path]
    message = error.message
    paths = []
    for pattern in _ABSENT_FILE_PATTERNS:
        paths += pattern.findall(message)
    for specifier, importer in _NODE_MODULE.findall(message):
        paths += _node_files(specifier, importer)
    for importer, specifier in _BUNDLED_MODULE.findall(message):
        paths += _node_files(specifier, importer)
    for module in _PYTHON_MODULE.findall(message):
        paths += _python_files(module)
    for member, package in _PYTHON_MEMBER.findall(message):
        paths += _python_files(f"{package}.{member}")
    return paths


def _node_files(specifier: str, importer: str) -> list[str]:
    path = os.path.normpath(os.path.join(os.path.dirname(importer), specifier))
    if path.endswith((".js", ".mjs", ".cjs", ".json", ".ts")):
        return [path]
    return [path + ending for ending in _NODE_IMPLIED_ENDINGS]


def _python_files(module: str) -> list[str]:
    stem = module.replace(".", "/")
    files = [f"{stem}.py", f"{stem}/__init__.py"]
    return files + [f"src/{file}" for file in files]
