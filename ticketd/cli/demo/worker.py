"""The demo's stand-in for an agent. `work` starts it, with the brief on stdin."""

import json
import os
import subprocess
import sys
from pathlib import Path

_MODULES = {
    "T0001": "export.py",
    "T0002": "ledger.py",
    "T0003": "totals.py",
    "T0004": "report.py",
}
_QUESTION = {
    "question": "One file, or one a month?",
    "options": ["One file", "One a month"],
    "recommended": "A",
}


def _ticketd(*words: str, text: str) -> None:
    command = [sys.executable, "-m", "ticketd", *words]
    subprocess.run(command, input=text.encode(), check=True)


def _deliver(order_id: str, code: str, report: str) -> None:
    Path(_MODULES[order_id]).write_text(f"{code}\n")
    subprocess.run(["git", "add", "--all"], check=True)
    # The hook that adds this trailer needs an sh, which the demo can do without.
    git = ["git", "-c", f"core.hooksPath={os.devnull}"]
    message = f"{report}\n\nWork-Order: {order_id}"
    subprocess.run([*git, "commit", "--quiet", "--message", message], check=True)
    _ticketd("finish", order_id, "--file", "-", text=report)


def main() -> None:
    order_id = os.environ["TICKETD_ORDER"]
    brief = sys.stdin.buffer.read().decode()
    module = Path(_MODULES[order_id])
    match order_id:
        case "T0001" if "Accounting closes monthly" not in brief:
            _ticketd("ask", order_id, text=json.dumps(_QUESTION))
        case "T0001":
            _deliver(order_id, "PER = 'month'", "Invoices go to one file a month.")
        case "T0002" if not module.exists():
            module.write_text("# To do\n")
            sys.exit("The connection was lost")
        case "T0002":
            _deliver(order_id, "ROWS = []", "The ledger is imported.")
        case "T0003" if "SyntaxError" not in brief:
            _deliver(order_id, "TOTAL = round(", "Totals are rounded.")
        case "T0003":
            _deliver(order_id, "TOTAL = round(0.6)", "Totals are rounded.")
        case "T0004":
            export = Path("export.py").read_text()  # From the branch of T0001.
            _deliver(order_id, export.strip(), "The report follows the export.")


if __name__ == "__main__":
    main()
