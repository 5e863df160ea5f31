from devkit.entry import main

main()
