from simulwait.cli import main

main()
