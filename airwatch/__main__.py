from airwatch.cli import main

main()
