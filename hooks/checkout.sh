# With a relative core.hooksPath a new work tree has no hooks, so this installs them there.

status=0
[ -z "$earlier" ] || "$earlier" "$@" || status=$?

# Only a work tree's first checkout comes from no commit.
case "$1" in *[!0]*) exit $status ;; esac

if ! { find_debate && debate hook install --keep-path >/dev/null; }; then
    echo "git debate: Pushes from this work tree are not reviewed until you run: git debate hook install" >&2
fi
exit $status
