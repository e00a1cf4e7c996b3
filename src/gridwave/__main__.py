from gridwave.cli import main

main()
