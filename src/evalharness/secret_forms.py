"""How a secret may turn up in a text: in parts, encoded, or as a key of known shape."""

import base64
import json
import re
from collections.abc import Iterator
from urllib.parse import quote, quote_plus, unquote

SHORTEST = 8  # a shorter value would turn up inside ordinary words

# Keys that say what they are. A report may have cut one short.
KEY_SHAPES = re.compile(
    r"""
    (?=[sgxhnpAe-]) (?<![A-Za-z\d]) (?:
        sk-(?:ant|proj|svcacct|admin|or)-[\w-]{8,}  # Anthropic, OpenAI, OpenRouter
      | (?:sk-|gsk_|xai-|hf_|npm_|pplx-)[A-Za-z\d]{20,}
      | (?:sk_live_|sk_test_|gh[pousr]_|github_pat_|glpat-|xox[abprs]-)[\w-]{16,}
      | (?:AKIA|ASIA)[A-Z\d]{16} | AIza[\w-]{20,}  # AWS, Google
      | AGE-SECRET-KEY-1[A-Z\d]{8,}
      | eyJ[\w-]{8,}\.eyJ[\w.-]{8,}  # a JSON Web Token
      | -----BEGIN[ A-Z]*PRIVATE\ KEY-----[\w\s+/=\\]*
    )
    """,
    re.VERBOSE | re.ASCII,
)
URL_PASSWORD = re.compile(r"://[^/\s:@\0]*:([^/\s\0\"]+)@")
# What stands where a secret would. Examples and tests have such text too.
SECRET_PLACES = (URL_PASSWORD, re.compile(r"Bearer ([\w.~+/-]{20,})"))

_PARTS = (
    re.compile(r"[^,;|\s]+(?=\s*[,;|\n])|(?<=[,;|\n])\s*[^,;|\s]+"),  # in a list
    re.compile(r"=([^\s,;&\"']+)"),  # `?key=…` and `Password=…;`
    re.compile(r"[\"']([^\"'\s]+)[\"'](?!\s*:)"),  # in JSON
    re.compile(r"^\w+[ :](\S+)$"),  # `Bearer …` and `user:…`
    URL_PASSWORD,
)
_WORD = re.compile(r"[\w+~-]+")
_PLAIN_WORD = re.compile(r"[A-Z]?[a-z_-]{0,15}")


def parts_of(value: str) -> set[str]:
    """What code may take out of a value, and quote alone."""
    parts = {part.strip() for pattern in _PARTS for part in pattern.findall(value)}
    # The token in a webhook's address, but not its `services`.
    parts.update(
        word for word in _WORD.findall(value) if not _PLAIN_WORD.fullmatch(word)
    )
    return {part for part in parts if len(part) >= SHORTEST}


def spellings_of(secret: str) -> set[str]:
    data = secret.encode("utf-8", "backslashreplace")
    spellings = {
        secret,
        json.dumps(secret)[1:-1],
        json.dumps(secret, ensure_ascii=False)[1:-1],
        repr(secret)[1:-1],
        unquote(secret),
        quote(data),
        quote(data, safe=""),
        quote(data, safe="!'()*"),  # as JavaScript does it
        quote_plus(data),
        *_in_base64(data),
    }
    return {spelling for spelling in spellings if len(spelling) >= SHORTEST}


def _in_base64(data: bytes) -> Iterator[str]:
    """The characters that depend on `data` alone, whatever is encoded around it."""
    for bytes_before in range(3):
        padded = bytes(bytes_before) + data
        start = (0, 2, 3)[bytes_before]
        end = len(padded) * 8 // 6
        for encode in (base64.b64encode, base64.urlsafe_b64encode):
            yield encode(padded)[start:end].decode()
