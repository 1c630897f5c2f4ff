#!/bin/bash
# Plays a Control Tower worker and its Tower, by their own command lines, in a repository that holds CP-T0113.
set -euo pipefail
ID=CP-T0113
ORDER=_ct-workorders/CP-T0113-invoice.md
eval "$(ticketd bat-env)"

write_question() {
  cat >>"$ORDER" <<TEXT

#### Q-$1：金額四捨五入還是無條件捨去？
- 提問時間：$(date +%Y-%m-%dT%H:%M:%S%z)
- 選項：[A] 四捨五入 / [B] 無條件捨去 / [C] 其他：________
- Worker 建議：[A]，因為帳本如此
- 影響範圍：invoice.py
- 阻塞：是（Step 2 起要等答覆）
TEXT
}

commit() { git commit -q --only "$ORDER" -m "$ID $1"; }

flag_and_commit() {
  sed -i.old 's/^status: IN_PROGRESS$/&\
tower_question: open/' "$ORDER" && rm "$ORDER.old"
  commit 提問
}

ask() {
  "${BAT_HELPER_NODE:-node}" "$BAT_HELPER_DIR/bat-notify.mjs" --ask --source "$ID" --target "$BAT_TOWER_TERMINAL_ID" \
    "$2" --expires-min 30 "$ID 提問" <<JSON | sed -n 's/^  question: //p'
{"question":"Q-$1：金額四捨五入還是無條件捨去？","options":["四捨五入","無條件捨去"],"detail":"Worker 建議：[A]","blocking":true}
JSON
}

wait_for() { "${BAT_HELPER_NODE:-node}" "$BAT_HELPER_DIR/bat-notify.mjs" --wait-answer "$1" --timeout-ms "$2"; }

notify() {
  "${BAT_HELPER_NODE:-node}" "$BAT_HELPER_DIR/bat-notify.mjs" --source "$ID" --target "$BAT_TOWER_TERMINAL_ID" \
    --submit "$ID $1" >/dev/null
}

answer() (
  eval "$(ticketd bat-env --role tower)"
  "${BAT_HELPER_NODE:-node}" "$BAT_HELPER_DIR/bat-terminal.mjs" --answer "$1" --notify-id "$BAT_TERMINAL_ID" \
    --choice 1 >/dev/null <<'TEXT'
[A] 四捨五入——帳本如此（塔台代決）
TEXT
)

one() {
  write_question 1
  flag_and_commit
  question=$(ask 1 --submit)
  wait_for "$question" 0
  wait_for "$question" 45000 &
  answer "$question"
  wait $!
}

batch() {
  for n in 1 2 3 4; do write_question $n; done
  flag_and_commit
  questions=()
  for n in 1 2 3; do questions+=("$(ask $n --no-pty-write)"); done
  test ! -e "$WAKES"
  questions+=("$(ask 4 --submit)")
  for question in "${questions[@]}"; do answer "$question"; done
  for question in "${questions[@]}"; do wait_for "$question" 22000; done
}

late_fallback() {
  write_question 1
  flag_and_commit
  question=$(ask 1 --submit)
  until test -s "$WAKES"; do sleep 0.05; done
  ticketd daemon stop >/dev/null
  ticketd daemon start >/dev/null
  wait_for "$question" 45000
  echo '- **通道**：工單' >>"$ORDER"
  commit 通道
  notify 提問
  until test "$(wc -l <"$WAKES")" -eq 2; do sleep 0.05; done
  echo "- **塔台答覆 Q-1**：[B] 無條件捨去——財務要求（$(date +%Y-%m-%dT%H:%M:%S%z)；塔台代決）" >>"$ORDER"
}

"$1"
