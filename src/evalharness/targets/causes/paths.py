"""The files that an error says are absent."""

import os
import re

from evalharness.targets.causes.evidence import ErrorFacts

_FILES = [
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        r"(?i)no such file or directory(?::|, \w+) ['\"]([^'\"\n]+)['\"]",
        r"can't open file '([^'\n]+)'",
        r"(?i)(?<![^\s'\"])([^\s:'\"]+)['\"]?: (?:no such file|not found$)",
        r"cannot open ([^\s:]+): No such file",
        r"(?i)\b(?:file|path|directory) ['\"`]?([^\s'\"`]+)['\"`]?"
        r" (?:does not exist|not found)",
    )
]
_NODE_MODULE = re.compile(
    r"Cannot find module '([./][^'\n]*)'(?:\nRequire stack:\n- (.+))?"
)
_BUNDLED_MODULE = re.compile(r'(?m)^(.+?):\d+: Could not resolve "([./][^"\n]*)"')
_PYTHON_MODULE = re.compile(r"No module named '?([\w.]+)")
_PYTHON_MEMBER = re.compile(r"cannot import name '(\w+)' from '([\w.]+)'")


def absent_paths(error: ErrorFacts) -> list[str]:
    """Each is absolute or relative to the root. A module may be any of several."""
    if error.path:
        return [error.path]
    message = error.message
    paths = [path for pattern in _FILES for path in pattern.findall(message)]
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
    return [
        path + ending
        for ending in ("", ".js", ".ts", ".json", "/index.js", "/index.ts")
    ]


def _python_files(module: str) -> list[str]:
    stem = module.replace(".", "/")
    return [
        folder + stem + ending
        for folder in ("", "src/")
        for ending in (".py", "/__init__.py")
    ]
