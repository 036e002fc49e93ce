"""The names that a source file defines, found by the look of its lines and not by parsing it."""

import re

# How strongly a kind of definition says "this is the place".
TYPE, FUNCTION, VALUE = 1.0, 0.75, 0.5

_MODIFIERS = (
    r"(?:(?:export|default|declare|pub(?:\([\w :]+\))?|public|private|protected|internal|fileprivate|open"
    r"|static|final|abstract|sealed|partial|readonly|override|inline|async|suspend|unsafe|extern|typedef"
    r"|local|implicit|(?:data|case|enum|value|annotation|inner)(?= (?:class|object) )"
    r"|record(?= (?:struct|class) )"
    r"|const(?= (?:fn|enum|unsafe) )|fun(?= interface )|template ?<[^\n]{0,200}>|@(?!interface)\w+) )*+"
)
_NAME = r"[A-Za-z_$][\w$]*+"
_QUALIFIED = rf"(?:{_NAME}(?:\.|::|:(?=\w)))*+"
_NOT_CALLS = (
    r"(?!(?:return|new|else|throw|raise|await|yield|if|elif|for|foreach|while|switch|catch|case|with|assert"
    r"|match|when|not|and|or|in|go|defer|delete|using|lock|function|func|import|from|except)\b)"
)
_FORMS = (
    # class Foo, pub struct Foo, type Foo struct, class API_MACRO Foo
    r"(?:class|struct|interface|enum|trait|protocol|record|object|union|type|typealias|newtype|data|actor"
    rf"|module|defmodule|defprotocol|@interface) (?:[A-Z]+_[A-Z_]+ (?=\w))?{_QUALIFIED}(?P<type>{_NAME})"
    r"(?P<bare>;)?(?! [*&]|,| \w+ ?[;,)=])",
    # Foo struct {, in Go's grouped declarations
    rf"(?P<grouped>{_NAME}) (?:struct|interface) \{{",
    # def foo, fn foo, func (r *T) Foo, function M.foo, fun <T> T.foo, #define FOO
    r"(?:defp?|defmacro|fn|func|fun|function\*?|sub|macro_rules!|# *define) "
    rf"(?:\([^()\n]*\) |<[^\n(]*> )?{_QUALIFIED}(?P<function>{_NAME})",
    # const foo = (…) =>, app.foo = function, foo: function
    rf"(?:(?:const|let|var) )?{_QUALIFIED}(?P<assigned>{_NAME}) ?[=:] (?:async )?"
    r"(?:function\b|(?:\([^()\n]*\)|\w+)(?:: [^=\n]+)? =>)",
    # void Foo::bar(int x) {, public List<T> bar(, bar(x) {
    rf"{_NOT_CALLS}(?:[\w:<>\[\],.*&?]++ ++[*&]*+){{0,5}}{_QUALIFIED}(?P<method>{_NAME})(?:<[\w, ]+>)?"
    r"\((?:[^;{}\"'\n]|\n(?<=[,(]\n)){0,400}\)(?:[\w :<>\[\],.|&*?-]{0,100}+)\s{0,40}+\{",
)
# Each pattern starts with a line end, which lets the regex engine skip from line to line.
_DEFINITION = re.compile(
    rf"\n[ \t]*+(?=[A-Za-z_$@#]){_MODIFIERS}(?:{'|'.join(_FORMS)})"
)
_TOP_LEVEL_VALUE = re.compile(
    rf"\n(?=[A-Za-z_$}}]){_MODIFIERS}(?:(?:const|let|var|val|using) )?"
    rf"(?:({_NAME})(?:: [^=\n]{{1,100}})? = (?!require\()|\}} ({_NAME});)"
)


def definitions(path: str, text: str) -> dict[str, float]:
    """Each defined name, with the strength of its strongest definition."""
    text = f"\n{text}"
    found = {
        value or alias: VALUE if value else TYPE
        for value, alias in _TOP_LEVEL_VALUE.findall(text)
    }
    for kind, bare, grouped, *functions in _DEFINITION.findall(text):
        if not kind and not grouped:
            name = "".join(functions)
            found[name] = max(found.get(name, 0), FUNCTION)
        elif not bare or path.endswith(".rs"):  # elsewhere, `class Foo;` only declares
            found[kind or grouped] = TYPE
    return found
