"""Who serves a model, and where its key and its address are found."""

from collections.abc import Mapping
from typing import Annotated, Literal, NamedTuple

from pydantic import BeforeValidator

from evalharness.formats.models import lowercased

ProviderName = Annotated[
    Literal["anthropic", "bedrock", "vertex", "openai"], BeforeValidator(lowercased)
]


class Provider(NamedTuple):
    name: str  # also that of the extra which installs its SDK
    module: str  # what cannot be imported without that extra
    package: str  # that holds it
    keys: tuple[str, ...]  # the variables that may hold its key, in the SDK's order
    address_variable: str
    usual_address: str | None  # None where it follows from a cloud's region
    sign_in: str  # the remedy where it does not know the caller

    def key(self, env: Mapping[str, str]) -> str | None:
        values = (env.get(name, "").strip() for name in self.keys)
        return next(filter(None, values), None)

    def address(self, env: Mapping[str, str]) -> str | None:
        chosen = env.get(self.address_variable, "").strip().rstrip("/")
        return chosen or self.usual_address


_ALL = [
    Provider(
        name="anthropic",
        module="anthropic",
        package="anthropic",
        keys=("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
        address_variable="ANTHROPIC_BASE_URL",
        usual_address="https://api.anthropic.com",
        sign_in=(
            "Set ANTHROPIC_API_KEY to a valid key, "
            "or ANTHROPIC_AUTH_TOKEN to a gateway's token."
        ),
    ),
    Provider(
        name="bedrock",
        module="boto3",
        package="boto3",
        keys=("AWS_BEARER_TOKEN_BEDROCK",),
        address_variable="ANTHROPIC_BEDROCK_BASE_URL",
        usual_address=None,
        sign_in=(
            "Set AWS_REGION, and sign in to AWS with the right to invoke the model, "
            "or set AWS_BEARER_TOKEN_BEDROCK to a valid key."
        ),
    ),
    Provider(
        name="vertex",
        module="google.auth",
        package="google-auth",
        keys=(),
        address_variable="ANTHROPIC_VERTEX_BASE_URL",
        usual_address=None,
        sign_in=(
            "Set CLOUD_ML_REGION and ANTHROPIC_VERTEX_PROJECT_ID, and sign in, "
            "as with `gcloud auth application-default login`."
        ),
    ),
    Provider(
        name="openai",
        module="openai",
        package="openai",
        keys=("OPENAI_API_KEY",),
        address_variable="OPENAI_BASE_URL",
        usual_address="https://api.openai.com/v1",
        sign_in=(
            "Set OPENAI_API_KEY to a valid key, or to `none` for a server "
            "that needs none."
        ),
    ),
]
PROVIDERS = {provider.name: provider for provider in _ALL}
