"""What each reader may see of a result. docs/approval.md says it for users."""

import functools
from collections.abc import Callable
from enum import Enum
from typing import Any, TypeVar

from evalharness import results, terms
from evalharness.findings import Finding
from evalharness.privacy.masking import mask_all
from evalharness.privacy.printed import without_printed

T = TypeVar("T")
_FieldsOf = Callable[[Any], list[tuple[str, bool]]]  # from a record's type


class Reader(Enum):
    LOG = "the text report, the saved result and the HTML report"
    PUBLIC = "the comment, the job summary, annotations, JUnit and history"


class Showing(Enum):
    """What becomes of a field's own text. A record in it has rules of its own."""

    AS_IS = "goes to all: numbers, and names that are committed or that shards match on"
    MASKED = "goes to all with secrets masked, and to the public without printed text"
    PRIVATE = "goes only to the log, with secrets masked"


def _fields(as_is: str = "", masked: str = "", private: str = "") -> dict[str, Showing]:
    return (
        dict.fromkeys(as_is.split(), Showing.AS_IS)
        | dict.fromkeys(masked.split(), Showing.MASKED)
        | dict.fromkeys(private.split(), Showing.PRIVATE)
    )


# A field that is not named here is private, and fails tests/test_readers.py.
RULES: dict[type, dict[str, Showing]] = {
    results.Result: _fields(
        as_is="""format command verdict base head method findings approval skipped
            groups suites""",
        masked="summary",
    ),
    results.Approval: _fields(as_is="state commit by", masked="refused"),
    results.Side: _fields(as_is="commit dirty"),
    results.Method: _fields(
        as_is="version project filters repeat shard judge relay at overlaid partial",
        masked="reproduce overrides",
    ),
    results.JudgeUsage: _fields(as_is="model calls cached input_tokens output_tokens"),
    results.RelayUsage: _fields(as_is="paid shared replay"),
    results.Spend: _fields(as_is="calls usd"),
    Finding: _fields(
        as_is="rule severity path line column case",
        masked="message hint",
    ),
    results.GroupResult: _fields(
        as_is="name suites gate gates verdict base head revision trend",
        masked="reasons",
    ),
    results.NextGroup: _fields(as_is="suites min max after"),
    results.SuiteResult: _fields(
        as_is="""name kind file sha256 frozen gates gate size tag frozen_on verdict
            accepted base head differences keyword keyword_baseline repeats doubts
            run_key conditions reused leaked rows_file revision retired trend spend
            sealed cases""",
        masked="reasons remarks method env",
    ),
    results.Sealed: _fields(as_is="cases change overfit unmeasured locked"),
    results.Acceptance: _fields(as_is="cases", masked="reason"),
    results.Scores: _fields(
        as_is="""metrics categories priorities tags intervals latency counts runs
            macro_f1 confusions""",
    ),
    results.Latency: _fields(as_is="by_case p50 p95"),
    results.Confusion: _fields(as_is="cases", masked="expected got"),
    results.Difference: _fields(as_is="change p interval"),
    results.PastScore: _fields(as_is="commit score revised"),
    results.NextVersion: _fields(
        as_is="how name tag version before after cases",
        masked="reasons differences",
    ),
    results.RevisedCase: _fields(
        as_is="id title change old_id expected was outcome same_answer",
        masked="input differences",
    ),
    results.Case: _fields(
        as_is="""id title category priority head base change reruns tags expected line
            repeats digest last_passed""",
        masked="input assertions label",
    ),
    results.LastPass: _fields(as_is="commit date"),
    results.Reruns: _fields(as_is="base head stopped_by"),
    results.Repeats: _fields(as_is="rounds stopped_by"),
    results.Outcome: _fields(
        as_is="""status grades hits scores runs passes cause error withheld checks
            milliseconds""",
        masked="reason detail output ranking hint score_reasons label",
        private="digest calls",  # a digest would confirm a guess at the whole answer
    ),
    results.ModelCall: _fields(
        as_is="status input_tokens output_tokens usd shared",
        private="path model request reply",
    ),
    results.Grade: _fields(as_is="rubric criterion score weight", masked="reason"),
    terms.Shard: _fields(as_is="index count"),
    terms.Gate: _fields(
        as_is="""metric max_drop min max priorities ungraded by rounds unavailable
            max_unanswered better group_metrics defers_to_group drops""",
    ),
    terms.Drop: _fields(as_is="amount is_share"),
}


def shown_to(reader: Reader, record: T) -> T:
    """A copy of a result, or of a part of one, with only what the reader may see.

    Only the process that ran the code knows all of its secrets, so a result must come
    through here before it is saved.
    """
    texts = set()
    fields = functools.cache(functools.partial(_fields_for, reader))

    def note(text: str) -> str:
        shown = without_printed(text) if reader is Reader.PUBLIC else text
        texts.add(shown)
        return shown

    copy: T = _copied(record, fields, note)
    masked = mask_all(texts, _commits_of(record))
    if any(text != shown for text, shown in masked.items()):
        copy = _copied(copy, fields, masked.__getitem__)
    return copy


def _commits_of(record: object) -> list[str]:
    if not isinstance(record, results.Result):
        return []
    sides = (record.base, record.head)
    return [side.commit for side in sides if side and side.commit]


def _copied(
    value: Any, fields: _FieldsOf, edit: Callable[[str], str], is_masked: bool = True
) -> Any:
    if isinstance(value, str):
        return edit(value) if is_masked else value
    if value is None or isinstance(value, (int, float)):
        return value
    if isinstance(value, (list, tuple)):
        return type(value)(_copied(item, fields, edit, is_masked) for item in value)
    if isinstance(value, dict):
        return {key: _copied(value[key], fields, edit, is_masked) for key in value}
    shown = {}
    for name, masks_field in fields(type(value)):
        item = getattr(value, name)
        # Most are empty, and a large result has millions.
        shown[name] = None if item is None else _copied(item, fields, edit, masks_field)
    return type(value)(**shown)


def _fields_for(reader: Reader, record_type: Any) -> list[tuple[str, bool]]:
    """Each with whether it is masked. One that is left out keeps its default."""
    rules = RULES.get(record_type, {})
    fields = []
    for name in record_type.__dataclass_fields__:
        rule = rules.get(name, Showing.PRIVATE)
        if rule is not Showing.PRIVATE or reader is Reader.LOG:
            fields.append((name, rule is not Showing.AS_IS))
    return fields
