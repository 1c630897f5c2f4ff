#!/bin/sh
# Stands in for Claude Code in the manual's examples: as the Tower, and as a worker.
set -e
echo '{"type": "system", "subtype": "init", "session_id": "scripted"}'

reply() {
  printf '{"type": "result", "is_error": false, "total_cost_usd": 0.25%s}\n' "$1"
  exit
}

case "$*" in *--json-schema*)
  reply ', "structured_output": {"decisions": [{"ref": "Q-1", "choices": ["A"], '\
'"reason": "The order says so", '\
'"source": {"path": "T0001", "quote": "Amounts round half up."}}]}'
esac

order=$TICKETD_ORDER
brief=$(ticketd brief "$order")
case "$brief" in
*accountant*)
  question='"One file, or one a customer?", "kind": "preference",
    "options": ["One file", "One a customer"]' ;;
*"Amounts round"*)
  question='"Round half up, or down?", "options": ["Half up", "Down"]' ;;
esac
if [ -n "$question" ] && ! ticketd show "$order" Q-1 >&2; then
  echo "{\"question\": $question}" | ticketd ask "$order" >&2
  reply
fi

echo "step()" >> "$order.py"
git add "$order.py"
git commit -qm "Carry out $order"
echo "Added $order.py, and the tests pass." | ticketd finish "$order" --file - >&2
reply
