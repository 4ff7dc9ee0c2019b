from gpdt.cli.main import main

main()
