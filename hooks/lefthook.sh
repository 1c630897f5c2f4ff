# Sourced by each of lefthook's hooks, through its `rc` setting.

ticketd_hook=$(git rev-parse --git-common-dir)/ticketd-hooks/${0##*/}

if [ "${0##*/}" = pre-push ]; then
    # Lefthook needs the refs on stdin too.
    if ticketd_refs=$(cat) && [ -n "$ticketd_refs" ]; then
        printf '%s\n' "$ticketd_refs" | sh "$ticketd_hook" "$@" || exit 1
        exec <<TICKETD
$ticketd_refs
TICKETD
    fi
elif [ -f "$ticketd_hook" ]; then
    sh "$ticketd_hook" "$@" || exit 1
fi
