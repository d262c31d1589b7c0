from eskit.cli.main import main

main()
