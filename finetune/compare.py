"""accelerate launch finetune/compare.py NAME --checkpoints CHECKPOINT... --data DIR"""

import sys

from causalbert.launch.cli import run_command

if __name__ == "__main__":
    run_command("compare", sys.argv[1:])
