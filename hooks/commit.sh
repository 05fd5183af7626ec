# This asks for a review in the background. The commit waits for all else here, so it starts few processes.

status=0
[ -z "$earlier" ] || "$earlier" "$@" || status=$?

if [ -n "${GIT_DEBATE_ROLE+set}" ] || is_skipped; then
    exit $status
fi
# An amend has run post-commit already.
[ "$hook" = post-commit ] || [ "${1:-}" = rebase ] || exit $status

# The branch is named now, since the user may have left it by the time that the review begins.
rebased=
if ! ref="$(git symbolic-ref -q HEAD)"; then
    git_dir="$(git rev-parse --git-dir)"
    commit="$(git rev-parse HEAD)"
    if [ "$hook" = post-rewrite ]; then
        rebased="$commit"
    elif [ -d "$git_dir/rebase-merge" ] || [ -d "$git_dir/rebase-apply" ]; then
        exit $status # The post-rewrite hook follows, when the rebase ends.
    fi
fi

# `rebase --apply` runs this hook before it moves the branch, and does not say which branch that is.
rebased_branch() {
    for _ in 1 2 3 4 5 6 7 8 9 10; do
        [ ! -d "$git_dir/rebase-apply" ] || sleep 1
    done
    git for-each-ref --count=1 --format='%(refname)' --points-at "$rebased" refs/heads
}

# What earlier reviews found, where no desktop has shown it.
for notice in "$state"/notices/*; do
    [ ! -f "$notice" ] || { rm -f "$notice" && cat; } <"$notice" >&2
done

if find_debate; then
    # A prompt can come before the review has entered itself among those that run.
    printf %s "$ref" 2>/dev/null >"$state/asked"
    # A graphical client waits until git's streams are closed. `exec` leaves the shell no copy of them.
    (
        exec </dev/null >/dev/null 2>&1
        trap '' HUP
        [ -z "$rebased" ] || ref="$(rebased_branch)"
        debate hook commit "${ref:-$commit}"
    ) &
else
    echo "git debate: git-debate is not on PATH, so this commit is not reviewed. Install it again, or delete $0." >&2
fi
exit $status
