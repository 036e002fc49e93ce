"""The demo's project: a tiny search engine, code to search, and eight queries."""

import json

SUITE = "fixtures/search.json"

_CONFIG = """\
[suites.search]
file = "fixtures/search.json"
corpus = "shop"
searcher = { python = "engine:search" }
"""

_ENGINE = """\
import re
from pathlib import Path


def words(text):
    return re.findall("[a-z]+", text.lower())


def search(query, corpus, limit):
    files = [file for file in sorted(Path(corpus).glob("*.ts")) \
if ".spec." not in file.name]
    counts = {file.name: sum(map(words(file.read_text()).count, words(query))) \
for file in files}
    return sorted(filter(counts.get, counts), key=counts.get, reverse=True)[:limit]
"""

# It learns plurals, and forgets to skip tests.
CHANGED_ENGINE = _ENGINE.replace(
    're.findall("[a-z]+", text.lower())',
    '[word.rstrip("s") for word in re.findall("[a-z]+", text.lower())]',
).replace(
    '[file for file in sorted(Path(corpus).glob("*.ts")) if ".spec." not in file.name]',
    'sorted(Path(corpus).glob("*.ts"))',
)

_SHOP = {
    "cart.ts": "export const addItem = (cart, item) => [...cart, item];",
    "coupon.ts": (
        "export const applyCoupon = (total, coupon) => total - coupon.discount;"
    ),
    "coupon.spec.ts": (
        "test('a coupon gives a discount', () => check({ coupon: { discount: 5 } }));"
    ),
    "history.ts": "export const undo = (edits) => edits.slice(0, -1);",
    "history.spec.ts": (
        "test('undo drops the last edit', () => expect(undo(['edit'])).toEqual([]));"
    ),
    "login.ts": (
        "export const signIn = (user, password) => verify(password, user.hash);"
    ),
    "refund.ts": "export const refund = (payment) => gateway.reverse(payment.id);",
    "routes.ts": (
        "export const routes = { '/checkout': checkoutPage, '/orders': ordersPage };"
    ),
    "shipping.ts": "export const quote = (parcel) => parcel.weight * RATE;",
    "tax.ts": "export const computeVat = (net, country) => net * VAT[country];",
}

# The query, its category, and the file that should come first.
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

# The file that should come first, a question that all can read, and a sealed one.
_QUESTIONS = (
    ("cart", "my basket", "shopping bag"),
    ("coupon", "promo code", "gift voucher"),
    ("history", "revert that", "go back"),
    ("login", "authenticate me", "enter credentials"),
    ("refund", "reimburse me", "money back"),
    ("routes", "navigation menu", "site map"),
    ("shipping", "postage fee", "courier price"),
    ("tax", "customs duty", "government levy"),
)

# It learns one word of each question that its author could read.
TUNED_ENGINE = _ENGINE.replace(
    're.findall("[a-z]+", text.lower())',
    '[SYNONYMS.get(word, word) for word in re.findall("[a-z]+", text.lower())]',
) + (
    "\n\nSYNONYMS = dict(basket='cart', promo='coupon', revert='undo', "
    "authenticate='password', reimburse='refund', navigation='routes', "
    "postage='parcel', duty='vat')\n"
)


def questions_text(*, sealed: bool) -> str:
    queries = [
        {"id": file, "query": hidden if sealed else shown, "expectedPatterns": [file]}
        for file, shown, hidden in _QUESTIONS
    ]
    return json.dumps({"queries": queries}, indent=2) + "\n"


def files_with_questions() -> dict[str, str]:
    entry = _CONFIG.replace("search]", "questions]").replace("/search", "/questions")
    return {
        "evalharness.toml": f"{_CONFIG}\n{entry}",
        "fixtures/questions.json": questions_text(sealed=False),
    }


def suite_text() -> str:
    queries = [
        {
            "id": number,
            "query": query,
            "category": category,
            "expectedPatterns": [file],
            "expectedNotPatterns": [".spec."],
        }
        for number, (query, category, file) in enumerate(_QUERIES, 1)
    ]
    return json.dumps({"queries": queries}, indent=2) + "\n"


def files() -> dict[str, str]:
    shop = {f"shop/{name}": f"{code}\n" for name, code in _SHOP.items()}
    return {
        ".gitignore": "__pycache__/\nresult.json\n",
        "evalharness.toml": _CONFIG,
        "engine.py": _ENGINE,
        SUITE: suite_text(),
        **shop,
    }
