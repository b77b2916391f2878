"""accelerate launch finetune/run.py NAME --checkpoint CHECKPOINT --data DIR"""

import sys

from causalbert.launch.cli import run_command

if __name__ == "__main__":
    run_command("finetune", sys.argv[1:])
