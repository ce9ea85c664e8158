from evalstore.cli import main

main()
