from git_debate.cli.entry import main

main()
