# Tab completion of `git debate` and `git-debate` in fish. The program itself says what fits.
# It belongs in conf.d and not in completions, since fish 3.6 does not look there for a subcommand of git.

function __git_debate_complete
    set -l line (commandline -cp | string collect)
    set -l rows (command git-debate __complete -- fish "$line" 2>/dev/null </dev/null)
    set -q rows[1]; or return 0
    set -l head (string split -m 1 \t -- $rows[1])
    if test $head[1] = files
        set -l start (string sub -s (math (string length -- "$head[2]") + 1) -- (commandline -ct))
        # A command that has no completions of its own gets file names.
        set rows head (complete -C "__git_debate_files $start")
    end
    for row in $rows[2..]
        printf '%s%s\n' "$head[2]" $row
    end
end

function __git_debate_is_typed
    # git's completions define this, and are loaded by the time that it is asked.
    functions -q __fish_git_using_command; and __fish_git_using_command debate
end

complete -c git-debate -f -k -a '(__git_debate_complete)'
complete -c git -n __git_debate_is_typed -f -k -a '(__git_debate_complete)'
