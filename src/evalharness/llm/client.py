"""One request to a model and its reply, in the same form whoever serves it."""

import asyncio
import importlib
import json
import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any, NamedTuple

from evalharness.findings import shorten
from evalharness.llm.providers import Provider
from evalharness.privacy import masking

# The endings of a reply that mean the same for every provider.
FINISHED = "finished"
CUT_OFF = "cut off"
REFUSED = "refused"
_ENDINGS = {
    "end_turn": FINISHED,
    "stop": FINISHED,
    "max_tokens": CUT_OFF,
    "model_context_window_exceeded": CUT_OFF,
    "length": CUT_OFF,
    "refusal": REFUSED,
    "content_filter": REFUSED,
}
_NO_CREDIT = 402
# A dummy key such as `none`, for a server that needs none, could occur in any text.
_LONGEST_DUMMY_KEY = 4
_ON_SCHEMA = "\n\nReply with nothing but a JSON value that fits this JSON Schema:\n"


@dataclass(frozen=True)
class ModelRequest:
    message: str
    system: str = ""
    schema: dict[str, Any] | None = None  # of the reply
    max_tokens: int = 8_000  # thinking included
    timeout: float = 120  # seconds


class ModelReply(NamedTuple):
    text: str  # of a refusal, its reason
    ending: str  # one of the three above, or else the provider's own word
    input_tokens: int
    output_tokens: int


class ModelError(Exception):
    """No reply came. Without a `status`, the server could not be reached."""

    def __init__(
        self, reason: str, status: int | None = None, retry_after: str | None = None
    ) -> None:
        super().__init__(reason)
        self.status = status
        self.retry_after = retry_after


class NoAccess(Exception):
    """No request can even be sent."""

    def __init__(self, reason: str, hint: str) -> None:
        super().__init__(reason)
        self.hint = hint


class NoKey(NoAccess):
    """Or no credentials of a cloud."""


class ModelClient:
    """It never tries again: only its caller knows the budget and the pace."""

    def __init__(
        self, provider: Provider, model: str, key: str | None, env: Mapping[str, str]
    ) -> None:
        """`env` has the address and a cloud's region. Raises NoAccess."""
        _check_key(provider, key)
        self._provider = provider
        self._model = model
        self._sdk = _import_sdk(provider)
        try:
            self._api = _connect(self._sdk, provider, key, env)
        except Exception as error:  # for a bad address or proxy, or no region
            reason = f"the client for {provider.name} could not start: {quote(error)}"
            hint = f"Check {provider.address_variable}, and any proxy settings."
            if provider.usual_address is None:
                hint = f"{provider.sign_in} {hint}"
            raise NoAccess(reason, hint) from None

    async def ask(
        self, request: ModelRequest, address: str | None = None
    ) -> ModelReply:
        """Raises TimeoutError, ModelError, NoKey, or ValueError like `parse_json`."""
        api = self._api.with_options(base_url=address) if address else self._api
        is_chat = self._provider.name == "openai"
        send = self._send_chat if is_chat else self._send_message
        try:
            # The SDKs time each read, so a reply that trickles in would never time out.
            async with asyncio.timeout(request.timeout):
                response = await send(api, self._as_sent(request))
        except (TimeoutError, self._sdk.APITimeoutError):
            raise TimeoutError from None
        except self._sdk.APIStatusError as error:
            raise _status_error(error) from None
        except self._sdk.APIError as error:
            cause = quote(error.__cause__ or error)
            raise ModelError(f"the model could not be reached: {cause}") from None
        except Exception as error:  # a cloud's sign-in raises errors of any type
            reason = f"could not sign in to {self._provider.name}: {quote(error)}"
            raise NoKey(reason, self._provider.sign_in) from None

        body = parse_json(response.http_response.content)
        try:
            return _read_chat(body) if is_chat else _read_message(body)
        except (AttributeError, LookupError, TypeError, OverflowError):
            raise ValueError("was not a message") from None

    async def close(self) -> None:
        await self._api.close()

    def _as_sent(self, request: ModelRequest) -> ModelRequest:
        system = request.system
        if request.schema and self._provider.name != "anthropic":
            # Only Anthropic's own API is sure to enforce a schema.
            system += _ON_SCHEMA + json.dumps(request.schema)
        message = _encodable(request.message)
        return replace(request, system=_encodable(system), message=message)

    async def _send_message(self, api: Any, request: ModelRequest) -> Any:
        options: dict[str, Any] = {}
        if request.system:
            options["system"] = request.system
        # The clouds refuse this field for some models and some accounts.
        if request.schema and self._provider.name == "anthropic":
            json_format = {"type": "json_schema", "schema": request.schema}
            options["output_config"] = {"format": json_format}
        return await api.messages.with_raw_response.create(
            model=self._model,
            max_tokens=request.max_tokens,
            messages=[{"role": "user", "content": request.message}],
            timeout=request.timeout,
            **options,
        )

    async def _send_chat(self, api: Any, request: ModelRequest) -> Any:
        messages = [{"role": "user", "content": request.message}]
        options: dict[str, Any] = {}
        if request.system:
            messages.insert(0, {"role": "system", "content": request.system})
        if request.schema:
            schema = {"name": "reply", "schema": request.schema, "strict": True}
            options["response_format"] = {"type": "json_schema", "json_schema": schema}
        return await api.chat.completions.with_raw_response.create(
            model=self._model,
            max_completion_tokens=request.max_tokens,
            messages=messages,
            timeout=request.timeout,
            **options,
        )


def _check_key(provider: Provider, key: str | None) -> None:
    if key is None:
        if provider.usual_address:  # a cloud has other ways to sign in
            hint = f"{provider.sign_in} A `.env` file is not read for it."
            raise NoKey(f"there is no API key for {provider.name}", hint)
        return
    # The HTTP library would refuse such a key, and quote it in its error.
    if not (key.isascii() and key.isprintable()):
        raise NoKey("the API key holds a character that no key has", provider.sign_in)
    if len(key) > _LONGEST_DUMMY_KEY:
        masking.remember_key(key)  # a server may echo it


def _import_sdk(provider: Provider) -> ModuleType:
    try:
        importlib.import_module(provider.module)
    except ImportError:
        reason = f"the provider `{provider.name}` needs an SDK that is not installed"
        hint = (
            f"Install evalharness with its `{provider.name}` extra, "
            f"or run `pip install {provider.package}` beside it."
        )
        raise NoAccess(reason, hint) from None
    name = "openai" if provider.name == "openai" else "anthropic"
    sdk = importlib.import_module(name)
    # With ANTHROPIC_LOG or OPENAI_LOG set, it logs replies, which may echo the key.
    logging.getLogger(name).setLevel(logging.WARNING)
    return sdk


def _connect(
    sdk: ModuleType, provider: Provider, key: str | None, env: Mapping[str, str]
) -> Any:
    # The SDKs' own retries would escape `max_calls`, and each would wait alone.
    address = provider.address(env)
    options: dict[str, Any] = {"base_url": address, "max_retries": 0}
    if address and address.startswith("http://127."):  # the relay, which no proxy sees
        options["http_client"] = sdk.DefaultAsyncHttpxClient(mounts={"http://": None})
    match provider.name:
        case "openai":
            return sdk.AsyncOpenAI(api_key=key, **options)
        case "bedrock":
            region = env.get("AWS_REGION") or None
            return sdk.AsyncAnthropicBedrock(api_key=key, aws_region=region, **options)
        case "vertex":
            return sdk.AsyncAnthropicVertex(
                access_token=key,
                region=env.get("CLOUD_ML_REGION", sdk.not_given),
                project_id=env.get("ANTHROPIC_VERTEX_PROJECT_ID", sdk.not_given),
                **options,
            )
    # The SDK sends `api_key` as a bearer token, just as it does `auth_token`.
    return sdk.AsyncAnthropic(api_key=key, **options)


def _status_error(error: Any) -> ModelError:
    status = error.status_code
    reason = f"the API answered {status}"
    match error.body:
        case (
            {"error": {"message": said}}
            | {"message": said}
            | [{"error": {"message": said}}]  # Google's
        ) if said:
            reason += f": {quote(said)}"
    if error.type == "insufficient_quota":  # OpenAI's 429, which no wait ends
        status = _NO_CREDIT
    return ModelError(reason, status, error.response.headers.get("retry-after"))


def _read_message(body: Any) -> ModelReply:
    ending = _ENDINGS.get(body["stop_reason"], str(body["stop_reason"]))
    text = "".join(each["text"] for each in body["content"] if each["type"] == "text")
    if ending == REFUSED:
        details = body.get("stop_details") or {}
        said = filter(None, [details.get("category"), details.get("explanation")])
        text = ": ".join(said) or text
    return ModelReply(text, ending, *_tokens(body, "input_tokens", "output_tokens"))


def _read_chat(body: Any) -> ModelReply:
    choice = body["choices"][0]
    ending = _ENDINGS.get(choice["finish_reason"], str(choice["finish_reason"]))
    text = choice["message"].get("content") or ""
    if refusal := choice["message"].get("refusal"):
        text, ending = refusal, REFUSED
    if not isinstance(text, str):
        raise TypeError
    return ModelReply(
        text, ending, *_tokens(body, "prompt_tokens", "completion_tokens")
    )


def _tokens(body: Any, sent: str, received: str) -> tuple[int, int]:
    usage = body.get("usage") or {}
    return int(usage.get(sent) or 0), int(usage.get(received) or 0)


def parse_json(text: str | bytes) -> Any:
    """Raises ValueError, whose text completes "the reply …"."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise ValueError("was not JSON") from None


def closed_object(**properties: Any) -> dict[str, Any]:
    """The schema of the only kind of object that structured output allows."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def quote(said: object) -> str:
    """What a server or a library said, on one short line."""
    masked = masking.mask(str(said))  # first, or shortening could leave part of a key
    line = " ".join(masked.split())
    return shorten(line, 200) or type(said).__name__


def _encodable(text: str) -> str:
    """With any lone surrogate written as an escape."""
    return text.encode("utf-8", "backslashreplace").decode()
