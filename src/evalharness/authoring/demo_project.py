"""The demo's project: a tiny search engine, a shop's code for it to search, and eight queries."""

import json

SUITE = "fixtures/search.json"

CONFIG = """\
[suites.search]
file = "fixtures/search.json"
corpus = "shop"
searcher = { python = "engine:search" }
"""

ENGINE = """\
import re
from pathlib import Path


def words(text):
    return re.findall("[a-z]+", text.lower())


def search(query, corpus, limit):
    files = [file for file in sorted(Path(corpus).glob("*.ts")) if ".spec." not in file.name]
    counts = {file.name: sum(map(words(file.read_text()).count, words(query))) for file in files}
    return sorted(filter(counts.get, counts), key=counts.get, reverse=True)[:limit]
"""

# It learns plurals, and forgets to skip tests.
CHANGED_ENGINE = ENGINE.replace(
    're.findall("[a-z]+", text.lower())',
    '[word.rstrip("s") for word in re.findall("[a-z]+", text.lower())]',
).replace(
    '[file for file in sorted(Path(corpus).glob("*.ts")) if ".spec." not in file.name]',
    'sorted(Path(corpus).glob("*.ts"))',
)

SHOP = {
    "cart.ts": "export const addItem = (cart, item) => [...cart, item];",
    "coupon.ts": "export const applyCoupon = (total, coupon) => total - coupon.discount;",
    "coupon.spec.ts": "test('a coupon gives a discount', () => check({ coupon: { discount: 5 } }));",
    "history.ts": "export const undo = (edits) => edits.slice(0, -1);",
    "history.spec.ts": "test('undo drops the last edit', () => expect(undo(['edit'])).toEqual([]));",
    "login.ts": "export const signIn = (user, password) => verify(password, user.hash);",
    "refund.ts": "export const refund = (payment) => gateway.reverse(payment.id);",
    "routes.ts": "export const routes = { '/checkout': checkoutPage, '/orders': ordersPage };",
    "shipping.ts": "export const quote = (parcel) => parcel.weight * RATE;",
    "tax.ts": "export const computeVat = (net, country) => net * VAT[country];",
}

_QUERIES = (
    ("undo the last edit", "conceptual", "history"),
    ("where refunds are issued", "conceptual", "refund"),
    ("cost of delivery", "conceptual", "shipping"),
    ("coupon discount", "multi-concept", "coupon"),
    ("verify user password", "multi-concept", "login"),
    ("computeVat", "exact-name", "tax"),
    ("addItem", "exact-name", "cart"),
    ("table of routes", "structural", "routes"),
)


def suite_text() -> str:
    keys = ("id", "query", "category", "expectedPatterns", "expectedNotPatterns")
    rows = (
        (number, text, category, [file], [".spec."])
        for number, (text, category, file) in enumerate(_QUERIES, 1)
    )
    return (
        json.dumps(
            {"queries": [dict(zip(keys, row, strict=True)) for row in rows]}, indent=2
        )
        + "\n"
    )


def files() -> dict[str, str]:
    shop = {f"shop/{name}": f"{code}\n" for name, code in SHOP.items()}
    return {
        ".gitignore": "__pycache__/\nresult.json\n",
        "evalharness.toml": CONFIG,
        "engine.py": ENGINE,
        SUITE: suite_text(),
        **shop,
    }
