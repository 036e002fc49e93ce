"""A shop's assistant, which calls tools to answer a customer."""

import re
import uuid

ORDERS = {"1001": "shipped", "1002": "being packed", "1003": "delivered"}


def get_order(order_id: str) -> str:
    return f"Order {order_id} is {ORDERS.get(order_id, 'unknown')}."


def refund_order(order_id: str, reason: str) -> str:
    return f"Order {order_id} is refunded ({reason})."


def hand_over(summary: str) -> str:
    return "A colleague will write to you."


TOOLS = {tool.__name__: tool for tool in (get_order, refund_order, hand_over)}


def respond(message: str) -> dict:
    calls = []
    results = []
    while step := ask_model(message, results):
        name, arguments = step
        calls.append({"id": uuid.uuid4().hex, "name": name, "arguments": arguments})
        results.append(TOOLS[name](**arguments))
    reply = " ".join(results)
    # Each turn sends the conversation again.
    tokens = (len(calls) + 1) * len(f"{message} {reply}".split())
    return {
        "reply": reply,
        "tool_calls": calls,
        "usage": {"total_tokens": tokens, "turns": len(calls) + 1},
    }


def ask_model(message: str, results: list[str]) -> tuple[str, dict] | None:
    """Stands in for a model, so that the example needs no key.

    It gives the next tool to call, or None once it is done.
    """
    number = re.search(r"\d{4}", message)
    if not results:
        if number:
            return "get_order", {"order_id": number[0]}
        return "hand_over", {"summary": message}
    wants_refund = re.search(r"refund|money back", message, re.IGNORECASE)
    if number and wants_refund and results[-1].endswith("delivered."):
        return "refund_order", {"order_id": number[0], "reason": "customer's request"}
    return None
