"""FakeAnthropic as each provider: the same `respond`, in that provider's protocol."""

import re
from dataclasses import replace

from tests.fake_anthropic import KEY, ON_LOOPBACK, FakeAnthropic, error, scores

PROVIDERS = ("anthropic", "bedrock", "vertex", "openai")
# The variable from which the judge takes KEY.
KEY_VARIABLES = {
    "anthropic": "ANTHROPIC_API_KEY",
    "bedrock": "AWS_BEARER_TOKEN_BEDROCK",
    "vertex": "EVALHARNESS_JUDGE_KEY",
    "openai": "OPENAI_API_KEY",
}
ADDRESS_VARIABLES = {
    "anthropic": "ANTHROPIC_BASE_URL",
    "bedrock": "ANTHROPIC_BEDROCK_BASE_URL",
    "vertex": "ANTHROPIC_VERTEX_BASE_URL",
    "openai": "OPENAI_BASE_URL",
}
_PATHS = {
    "anthropic": r"/v1/messages",
    "bedrock": r"/model/(?P<model>[^/]+)/invoke",
    "vertex": (
        r"/projects/a-project/locations/a-region"
        r"/publishers/anthropic/models/(?P<model>[^/]+):rawPredict"
    ),
    "openai": r"/chat/completions",
}
_REGIONS = {
    "AWS_REGION": "a-region",
    "CLOUD_ML_REGION": "a-region",
    "ANTHROPIC_VERTEX_PROJECT_ID": "a-project",
}
_FINISH_REASONS = {"end_turn": "stop", "max_tokens": "length", "refusal": "stop"}


class FakeProvider(FakeAnthropic):
    """A call's `body` is in the form of the Messages API. `sent` is as it came."""

    def __init__(self, provider, respond=scores):
        super().__init__(respond)
        self.provider = provider
        self.env = {
            ADDRESS_VARIABLES[provider]: self.env["ANTHROPIC_BASE_URL"],
            KEY_VARIABLES[provider]: KEY,
            **ON_LOOPBACK,
            **_REGIONS,
        }

    def answer(self, path, call):
        route = re.fullmatch(_PATHS[self.provider], path)
        if route is None:
            return error(404)
        call.sent = call.body
        call.body = call.sent | route.groupdict()
        if self.provider == "openai":
            call.body = _as_message_request(call.sent)
        reply = self.respond(call)
        match reply and reply.body, self.provider:
            case {"type": "error", "error": problem}, "bedrock":
                return replace(reply, body={"message": problem["message"]})
            case {"type": "error", "error": problem}, "vertex":
                return replace(reply, body=[{"error": problem}])
            case {"type": "message"} as message, "openai":
                return replace(reply, body=_as_completion(message))
        return reply


def _as_message_request(chat):
    *system, user = chat["messages"]
    return {
        "model": chat["model"],
        "max_tokens": chat["max_completion_tokens"],
        "system": "".join(each["content"] for each in system),
        "messages": [user],
    }


def _as_completion(message):
    text, ending = message["content"][-1]["text"], message["stop_reason"]
    said = {"content": text}
    if ending == "refusal":
        details = (message.get("stop_details") or {}).values()
        said = {"content": None, "refusal": ": ".join(filter(None, details)) or text}
        ending = ending if said["refusal"] else "content_filter"
    choice = {"message": said, "finish_reason": _FINISH_REASONS.get(ending, ending)}
    usage = {"prompt_tokens": 100, "completion_tokens": 20}
    return {"model": message["model"], "choices": [choice], "usage": usage}
