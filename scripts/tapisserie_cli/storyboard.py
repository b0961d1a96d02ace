"""A record as pictures for people: with the players' names, and a caption for each move."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from tapisserie_cli.hosting.seats import seats_of, shown_names, titles
from tapisserie_env.records import Record, replay
from tapisserie_env.render.lettering import Lettering
from tapisserie_env.render.picture import render_picture
from tapisserie_env.render.text import status_line
from tapisserie_env.text import words
from tapisserie_env.text.victory import ending_text, victory_text


def storyboard(record: Record, seat: int | None, language: str) -> Iterator[NDArray[np.uint8]]:
    """A frame for the deal, then one for each move, as `seat` saw them."""
    seats = seats_of(record, language)
    names, titled, told = shown_names(seats), titles(seats, language), 0
    for env in replay(record):
        view, events = env.view(seat), env.history(seat)
        news = [words.log_text(event, record.options, names, language) for event in events[told:]]
        if not told:
            news.insert(0, victory_text(record.options, language))
        if view.phase == "over":
            news[-1:] = status_line(view, titled, language), ending_text(view, names, language)
        told = len(events)
        yield render_picture(view, Lettering(titled, language, " ".join(news)))
