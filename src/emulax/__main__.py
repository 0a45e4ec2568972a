from emulax.cli import main

main()
