"""accelerate launch pretrain/run.py --corpus causal"""

import sys

from causalbert.launch.cli import run_command

if __name__ == "__main__":
    run_command("pretrain", sys.argv[1:])
