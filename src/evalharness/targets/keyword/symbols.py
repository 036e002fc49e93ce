"""The names that a source file defines, found by the look of its lines."""

import re

# How strongly each kind of definition marks a file as the place of its name.
TYPE = 1.0
FUNCTION = 0.75
VALUE = 0.5

_NAME = r"[A-Za-z_$][\w$]*+"
_QUALIFIERS = rf"(?:{_NAME}(?:\.|::|:(?=\w)))*+"  # `Shop::` or `app.`
# `export default async `, before a definition
_MODIFIERS = (
    r"(?:(?:export|default|declare|pub(?:\([\w :]+\))?|public|private|protected"
    r"|internal|fileprivate|open|static|final|abstract|sealed|partial|readonly"
    r"|override|inline|async|suspend|unsafe|extern|typedef|local|implicit"
    # These can also start a definition themselves, so they count only before another.
    r"|(?:data|case|enum|value|annotation|inner)(?= (?:class|object) )"
    r"|record(?= (?:struct|class) )"
    r"|const(?= (?:fn|enum|unsafe) )"
    r"|fun(?= interface )"
    r"|template ?<[^\n]{0,200}>"
    r"|@(?!interface)\w+"  # a decorator or an annotation
    r") )*+"
)
# `if (ready(x)) {` looks like a method, but for its first word.
_NO_STATEMENT = (
    r"(?!(?:return|new|else|throw|raise|await|yield|if|elif|for|foreach|while|switch"
    r"|catch|case|with|assert|match|when|not|and|or|in|go|defer|delete|using|lock"
    r"|function|func|import|from|except)\b)"
)

# class Foo, pub struct Foo, type Foo struct
_TYPE = (
    r"(?:class|struct|interface|enum|trait|protocol|record|object|union|type"
    r"|typealias|newtype|data|actor|module|defmodule|defprotocol|@interface) "
    r"(?:[A-Z]+_[A-Z_]+ (?=\w))?"  # class API_MACRO Foo
    rf"{_QUALIFIERS}(?P<type>{_NAME})"
    r"(?P<semicolon>;)?"
    r"(?! [*&]|,| \w+ ?[;,)=])"  # `struct Foo *foo` only uses the type
)
# Foo struct {, in Go's grouped declarations
_GROUPED_TYPE = rf"(?P<grouped>{_NAME}) (?:struct|interface) \{{"
# def foo, fn foo, function M.foo, #define FOO
_FUNCTION = (
    r"(?:defp?|defmacro|fn|func|fun|function\*?|sub|macro_rules!|# *define) "
    r"(?:\([^()\n]*\) |<[^\n(]*> )?"  # func (r *T) Foo, fun <T> T.foo
    rf"{_QUALIFIERS}(?P<function>{_NAME})"
)
# const foo = (…) =>, app.foo = function, foo: function
_ASSIGNED_FUNCTION = (
    rf"(?:(?:const|let|var) )?{_QUALIFIERS}(?P<assigned>{_NAME}) ?[=:] (?:async )?"
    r"(?:function\b|(?:\([^()\n]*\)|\w+)(?:: [^=\n]+)? =>)"
)
# void Foo::bar(int x) {, public List<T> bar(, bar(x) {
_METHOD = (
    rf"{_NO_STATEMENT}"
    r"(?:[\w:<>\[\],.*&?]++ ++[*&]*+){0,5}"  # the return type
    rf"{_QUALIFIERS}(?P<method>{_NAME})(?:<[\w, ]+>)?"
    r"\((?:[^;{}\"'\n]|\n(?<=[,(]\n)){0,400}\)"  # the parameters
    r"(?:[\w :<>\[\],.|&*?-]{0,100}+)"  # `const`, `throws …` or a return type
    r"\s{0,40}+\{"
)

# These two start with a line end, which lets the engine skip from line to line.
_DEFINITION = re.compile(
    rf"\n[ \t]*+(?=[A-Za-z_$@#]){_MODIFIERS}"
    rf"(?:{_TYPE}|{_GROUPED_TYPE}|{_FUNCTION}|{_ASSIGNED_FUNCTION}|{_METHOD})"
)
_TOP_LEVEL_NAME = re.compile(
    rf"\n(?=[A-Za-z_$}}]){_MODIFIERS}(?:(?:const|let|var|val|using) )?"
    rf"(?:({_NAME})(?:: [^=\n]{{1,100}})? = (?!require\()"  # LIMIT: int = 3
    rf"|\}} ({_NAME});)"  # `} Foo;` ends a typedef
)


def definitions(path: str, text: str) -> dict[str, float]:
    """Each defined name, with the strength of its strongest definition."""
    text = f"\n{text}"
    found = {}
    for variable, typedef in _TOP_LEVEL_NAME.findall(text):
        if variable:
            found[variable] = VALUE
        else:
            found[typedef] = TYPE

    for type_name, semicolon, grouped, *function_names in _DEFINITION.findall(text):
        if type_name or grouped:
            # Outside Rust, `class Foo;` only declares.
            if not semicolon or path.endswith(".rs"):
                found[type_name or grouped] = TYPE
        else:
            name = "".join(function_names)  # all but one are empty
            found[name] = max(found.get(name, 0), FUNCTION)
    return found
