"""The grammar of an answer: the line "Move: N" outside any reasoning, or else N alone."""

import re

from tapisserie_env.core.view import SeatView
from tapisserie_policies.text.prompts import PHRASES

_THOUGHT = "(?:seed:)?(?:think|thinking|thoughts?|reasoning|reflection|analysis|scratchpad)"
_REASONING_TAG = re.compile(
    rf"(?P<opens>[<◁]{_THOUGHT}(?: [^<>\n]{{0,80}})?[>▷]|\[THINK\]"
    r"|<\|begin_of_thought\|>|<\|channel\|>analysis)"
    rf"|[<\[◁]/{_THOUGHT} ?[>\]▷]|<\|end_of_thought\|>|<\|channel\|>final<\|message\|>",
    re.IGNORECASE,
)

_DRESS = r"""[\s*_`#"“”«»]*+"""  # spaces, Markdown and quotation marks
_MARK = rf"(?:{'|'.join(PHRASES.sections['answer']['mark'].values())}){_DRESS}:"
_NUMBER = rf"{_DRESS}([0-9]{{1,9}}){_DRESS}\.?{_DRESS}"
_MARKED = re.compile(rf"{_DRESS}{_MARK}(.*)", re.IGNORECASE)
_MENTIONED = re.compile(f"(?<![a-z]){_MARK}{_NUMBER}", re.IGNORECASE)


def action_in(answer: str, view: SeatView) -> int | None:
    """None unless it states one move of the prompt, and marks no other."""
    text = _without_reasoning(answer)
    lines = text.splitlines()
    stated = [marked[1] for marked in map(_MARKED.match, lines) if marked] or [text]
    mentioned = [number for line in lines for number in _MENTIONED.findall(line)]
    number, *others = {*map(_number_in, stated + mentioned)}
    return view.legal[number - 1] if not others and 1 <= number <= len(view.legal) else None


def _number_in(text: str) -> int:
    """0, which is no move's, if there is anything else."""
    found = re.fullmatch(_NUMBER, text)
    return int(found[1]) if found else 0


def _without_reasoning(answer: str) -> str:
    kept, depth, start = list[str](), 0, 0
    for tag in _REASONING_TAG.finditer(answer):
        if tag["opens"]:
            kept += [] if depth else [answer[start : tag.start()]]
            depth += 1
        elif depth:
            depth -= 1
        else:  # the server's template opened it, before the answer began
            kept.clear()
        start = tag.end()
    return "\n".join(kept if depth else [*kept, answer[start:]])
