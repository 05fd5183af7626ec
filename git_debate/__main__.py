from git_debate.cli.main import main

main()
