from neurosim.cli.app import main

main()
