from livefaces.cli.main import main

main()
