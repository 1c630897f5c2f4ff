"""The questions that `work` itself puts to the user before a worker may start."""

from ticketd.protocol import inputs
from ticketd.protocol.model import Asked, Edit, Order, Question
from ticketd.protocol.moves import asking_moves
from ticketd.protocol.moves.plan import Move
from ticketd.protocol.runs import supervision_moves
from ticketd.protocol.situation import Situation
from ticketd.protocol.vocabulary import ZH

_GO_ON = ("A",)


def to_reuse(branch: str, tip: str, language: str) -> Asked:
    commit = tip[:9]
    if language == ZH:
        question = f"分支 {branch}（{commit}）已有來源不明的 commit。要從它繼續嗎？"
        return _draft(question, "從這個分支繼續", "暫停這張工單")
    return _draft(
        f"The branch {branch} ({commit}) has commits of unknown origin. Go on from it?",
        "Go on from that branch",
        "Hold this order",
    )


def _draft(question: str, go_on: str, hold: str) -> Asked:
    given = {"question": question, "options": [go_on, hold], "kind": "scope"}
    return inputs.questions(given)[0]


def _latest(order: Order, draft: Asked) -> Question | None:
    same = [each for each in order.questions if each.asked.text == draft.text]
    return same[-1] if same else None


def is_given(order: Order, draft: Asked) -> bool:
    question = _latest(order, draft)
    return bool(question and question.answer and question.answer.choices == _GO_ON)


def seeking(draft: Asked) -> Move:
    """Asks. Any answer but the first option pauses the order; resumed, it asks anew."""

    def move(order: Order, at: Situation) -> list[Edit]:
        question = _latest(order, draft)
        if is_given(order, draft):
            return []
        if question and question.undelivered:
            return [
                *asking_moves.receive(order, [question.number]),
                *supervision_moves.pause(order),
            ]
        return asking_moves.ask(order, [draft], at, preferences={})

    return move
