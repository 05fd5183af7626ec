refs=
while IFS= read -r line; do
    refs="$refs$line
"
done

# Git LFS uploads its files from this hook, so a hook that runs it has to wait until the push may go.
later=
if earlier_mentions "lfs pre-push"; then
    later="$earlier"
elif [ -n "$earlier" ]; then
    printf %s "$refs" | "$earlier" "$@" || exit
fi

let_go() {
    [ -n "$later" ] || exit 0
    printf %s "$refs" | "$later" "$@"
    exit
}

case "$refs" in
*refs/debate/*) ;; # Skipping the review does not let out an earlier release's refs, which hold uncommitted work.
*)
    if is_skipped; then
        echo "git debate: NOT REVIEWED, since GIT_DEBATE_SKIP is set." >&2
        let_go "$@"
    fi
    ;;
esac
# No input means that nothing is pushed, but only if it comes straight from git.
if [ -z "$refs" ]; then
    [ -z "${PRE_COMMIT_RUNNING_LEGACY:-}" ] || let_go "$@"
    [ ! "$0" -ef "$(git rev-parse --git-path hooks)/pre-push" ] || let_go "$@"
fi

if find_debate; then
    printf %s "$refs" | debate hook run -- "$@" || exit
    let_go "$@"
fi

echo "git debate: git-debate is not on PATH, so this push was not reviewed, and is stopped." >&2
echo "Install it again, push with GIT_DEBATE_SKIP=1, or delete $0." >&2
exit 2
