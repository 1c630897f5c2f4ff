"""A Control Tower order, written as its own worker would, and the helpers run as its
skills run them.
"""

import json
import os
import re

from tests.support import Running
from ticketd.agents.bat import environment

ID = "CP-T0113"
PATH = "_ct-workorders/CP-T0113-invoice.md"
ORDER = (
    f"---\nid: {ID}\ntitle: 匯出發票\nstatus: IN_PROGRESS\n---\n\n# 工單 {ID}\n\n---\n"
    "## 回報區\n\n### 待塔台決策\n"
)
_QUESTION = (
    "\n#### Q-{}：四捨五入嗎？\n"
    "- 選項：[A] 四捨五入 / [B] 無條件捨去 / [C] 其他：________\n- 阻塞：是\n"
)


def write_questions(repo, count=1, commit=True):
    flagged = ORDER.replace("IN_PROGRESS\n", "IN_PROGRESS\ntower_question: open\n")
    repo.write(PATH, flagged + "".join(map(_QUESTION.format, range(1, count + 1))))
    if commit:
        repo.commit()


def payload(number=1, **more):
    return json.dumps(
        {
            "question": f"Q-{number}：四捨五入嗎？",
            "options": ["四捨五入", "無條件捨去"],
            **more,
        }
    )


def spawn(repo, script, *arguments, stdin="", **env):
    variables = {
        name: value
        for name, value in environment.variables(None, None).items()
        if value
    } | env
    command = [
        variables["BAT_HELPER_NODE"],
        f"{variables['BAT_HELPER_DIR']}/bat-{script}.mjs",
        *arguments,
    ]
    repo.children.append(
        Running(command, repo.root, {**os.environ, **variables}, stdin)
    )
    return repo.children[-1]


def helper(repo, script, *arguments, code=0, **options):
    return spawn(repo, script, *arguments, **options).result(code)


def ask(repo, number=1):
    printed = helper(
        repo, "notify", "--ask", "--submit", f"{ID} 提問", stdin=payload(number)
    ).out
    return re.search("^  question: (.*)$", printed, re.MULTILINE)[1]
