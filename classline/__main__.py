from classline.cli.main import main

main()
