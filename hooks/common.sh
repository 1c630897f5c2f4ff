# Sourced by the hook scripts beside it.

here=${0%/*}

# Whether `git "$@"`, a diff, shows a file that is named like an order. If not, Python is never started.
touches_orders() {
    ! GIT_LITERAL_PATHSPECS=0 git "$@" --quiet --no-ext-diff --no-textconv --no-renames -- \
        ':(top,glob)**/T[0-9]*.[mM][dD]' ':(top,glob)**/[A-Z]*-T[0-9]*.[mM][dD]' 2>/dev/null
}

# Runs a hook's Python half, with the interpreter that installed it. An editor's git has another PATH.
run_ticketd() {
    python=
    [ ! -f "$here/python" ] || IFS= read -r python <"$here/python"
    if [ -x "$python" ]; then
        "$python" -P -m ticketd.cli.githook "$@"
    else
        ticketd hooks run "$@"
    fi
}

# Exit code 3 is a verdict. Any other failure means that ticketd is gone or broken, which must not stop work.
check() {
    run_ticketd "$@"
    case $? in
        0) ;;
        3) exit 1 ;;
        *) echo "ticketd: the orders were not checked. If ticketd was removed, delete $here." >&2 ;;
    esac
}

# The arguments are a diff, as for touches_orders.
tell_daemon() {
    if [ -e "$here/../ticketd-locks/daemon.lock" ] && touches_orders "$@"; then
        run_ticketd post-commit </dev/null >/dev/null 2>&1 &
    fi
}
