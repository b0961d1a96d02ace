"""TOML and JSON as people type them: slips that can be mended, and advice on the others."""

import re

# A closing quote is optional, so that an open string is not scanned again and again.
_BASIC_STRING = r'"""(?:[^"\\]|\\[\s\S]|"(?!""))*+"{0,5}|"(?:[^"\\\n]|\\.)*+"?'
_LITERAL_STRING = r"'{3}(?:[^']|'(?!''))*+'{0,5}|'[^'\n]*+'?"
_FREE_TEXT = rf"(?P<text>#.*|{_BASIC_STRING}|{_LITERAL_STRING})"
_HEADER = r"(?P<header>^[ \t]*+\[\[?[\w. \t-]++\]\]?(?=[ \t]*+(?:#|$)))"
_KEY = r"(?P<words>[\w.-][\w. \t-]*+)(?P<equals>=)?"

_CURLY = "“”„‘’«»"
_CURLY_DELIMITERS = (
    rf"(?:^|[=:\[,{{])\s*+([{_CURLY}])",
    rf"([{_CURLY}])\s*+(?:$|[,\]}}#])",
)


def mend_toml(toml: str) -> str:
    """Outside strings, make no-break spaces plain, and give each table's name one letter case."""
    if "\xa0" in toml:  # they come with text that is copied from a page
        toml = re.sub(f"{_FREE_TEXT}|\xa0", lambda match: match["text"] or " ", toml)
    return re.sub(f"(?m){_FREE_TEXT}|{_HEADER}|{_KEY}", _lower_table_name, toml)


def _lower_table_name(match: re.Match[str]) -> str:
    if match["equals"]:
        tables, dot, key = match[0].rpartition(".")
        return tables.lower() + dot + key
    return match[0].lower() if match["header"] else match[0]


def advice(text: str, line_number: int) -> str:
    """The likely slip behind a syntax error on that line, to append to its message, or nothing."""
    lines = text.split("\n")[:line_number]
    line = lines[-1].strip()
    for number, earlier in enumerate(lines, 1):  # a long string fails lines after its bad end
        if triple := re.search(r'(?:[“”]{3}|""[“”]|[“”]"")\s*+$', earlier):
            return _straighten(triple[0].strip().strip('"')[0], number)
    for pattern in _CURLY_DELIMITERS:
        if curly := re.search(pattern, line):
            return _straighten(curly[1], line_number)
    if re.search(r"[=:]\s*+(?:True|False|TRUE|FALSE)\b", line):
        return "; write true or false in lower case"
    return "; write a path with / in place of \\" if "\\" in line else ""


def _straighten(quote: str, line_number: int) -> str:
    return f'; line {line_number} has the curly quote {quote}: put text between straight quotes (")'
