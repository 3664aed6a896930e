from vidseq.cli.main import main

main()
