"""The age keys of sealed cases. All cryptography is pyrage's."""

import os
from collections.abc import Sequence

import pyrage

from evalharness.findings import input_error
from evalharness.system.files import CONFIG_FILE
from evalharness.system.process import SEAL_KEY

_GIVE_KEY = f'Give it the key file\'s content: export {SEAL_KEY}="$(cat FILE)"'


def new_key() -> tuple[str, str]:
    """A key file's text, as `age-keygen` writes it, and its public key."""
    key = pyrage.x25519.Identity.generate()
    return f"# public key: {key.to_public()}\n{key}\n", str(key.to_public())


def has_key() -> bool:
    """CI passes a secret that it does not have as an empty value."""
    return bool(os.environ.get(SEAL_KEY, "").strip())


def own_public_keys() -> list[str]:
    return [str(key.to_public()) for key in _private_keys()]


def encrypt(content: bytes, public_keys: Sequence[str]) -> bytes:
    """With armor, so that git takes it for text. Raises InputError."""
    try:
        readers = [pyrage.x25519.Recipient.from_str(key) for key in public_keys]
    except pyrage.RecipientError as error:
        message = f"a key in `seal_to` is mistyped: {error}"
        hint = "Copy it again from the `# public key` line of its key file."
        raise input_error("seal-key", message, path=CONFIG_FILE, hint=hint) from None
    encrypted: bytes = pyrage.encrypt(content, readers, armored=True)
    return encrypted


def decrypt(encrypted: bytes, shown: str) -> bytes:
    """`shown` is the file's name in messages. Raises InputError."""
    try:
        content: bytes = pyrage.decrypt(encrypted, _private_keys())
    except pyrage.DecryptError as error:
        if "No matching keys" in str(error):
            message = f"it is sealed to another key than the one in {SEAL_KEY}"
            hint = "Use the private key of one that `seal_to` named when it was sealed."
            raise input_error("seal-key", message, path=shown, hint=hint) from None
        message = "it is damaged, or is no age file"
        hint = "Restore it from git's history, or seal its cases again."
        raise input_error("sealed-invalid", message, path=shown, hint=hint) from None
    return content


def _private_keys() -> list["pyrage.x25519.Identity"]:
    """One a line, so that an old key can stay beside a new one."""
    lines = map(str.strip, os.environ.get(SEAL_KEY, "").splitlines())
    written = [line for line in lines if line and not line.startswith("#")]
    if not written:
        message = f"this needs the private key, and {SEAL_KEY} holds none"
        raise input_error("seal-key", message, hint=_GIVE_KEY)
    try:
        return [pyrage.x25519.Identity.from_str(line) for line in written]
    except pyrage.IdentityError:
        message = f"{SEAL_KEY} should hold a key that starts with `AGE-SECRET-KEY-1`"
        raise input_error("seal-key", message, hint=_GIVE_KEY) from None
