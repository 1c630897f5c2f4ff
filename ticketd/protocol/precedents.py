"""Which of the user's earlier answers the unattended Tower is shown."""

import json
import math
from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

from ticketd.protocol import views
from ticketd.protocol.model import Asked, Question
from ticketd.protocol.runs import sources

MOST = 20
MOST_CHARS = 16_000


class Precedent(Struct, frozen=True):
    order: str
    question: Question

    @property
    def path(self) -> str:
        return f"{self.order} {self.question.ref}"

    @property
    def seconds(self) -> float:
        """An answer that was typed into the file may have no time."""
        answer = self.question.answer
        time = (answer and answer.at) or self.question.asked.asked_at
        return time.timestamp() if time else 0

    def to_json(self) -> views.Json:
        asked, answer = self.question.asked, self.question.answer
        assert answer
        return {
            "path": self.path,
            "question": asked.text,
            "key": asked.key,
            "options": [option.label for option in asked.options],
            "answer": answer.text,
            "own_words": sources.users_words(self.question) or None,
            "at": views.time(answer.at),
        }


def bearing_on(batch: Sequence[Asked], known: Sequence[Precedent]) -> list[views.Json]:
    """Those under the same key, and then those that share the rarest words.

    `known` has the oldest first. A confirmation in bulk may have been given unread.
    """
    answers = [(each, each.question.answer) for each in reversed(known)]
    words = [
        (each, _words(each.question.asked, answer.text))
        for each, answer in answers
        if answer and not answer.bulk
    ]
    uses = Counter(word for _, own in words for word in own)
    keys = {asked.key for asked in batch if asked.key}
    wanted = {word for asked in batch for word in _words(asked)}
    ranked = []
    for each, own in words:
        weight = sum(math.log(1 + len(words) / uses[word]) for word in own & wanted)
        if each.question.asked.key in keys:
            weight = math.inf
        if weight:
            ranked.append((weight, each))
    ranked.sort(key=lambda pair: -pair[0])
    shown: list[views.Json] = []
    room = MOST_CHARS
    for _, each in ranked[:MOST]:
        size = len(json.dumps(each.to_json(), ensure_ascii=False))
        if size <= room:
            shown.append(each.to_json())
            room -= size
    return shown


def _words(asked: Asked, answer: str = "") -> set[str]:
    text = " ".join([asked.text, views.labels(asked.options), answer])
    return set(sources.WORD.findall(text.casefold()))
