"""python -m causalbert.launch COMMAND"""

from causalbert.launch.cli import main

if __name__ == "__main__":
    main()
