from gistmill.cli.app import main

main()
