from simulwait.apps.cli import main

main()
