"""Slurm's commands, without accounting. An array's tasks run one after another."""

import os
import re
import subprocess
import sys
from pathlib import Path

HOME, MAX_ARRAY_SIZE = Path(os.environ["MOCK_SLURM"]), 2


def sbatch(script):
    array = re.search(r"--array=0-(\d+)", Path(script).read_text())
    if array and int(array[1]) >= MAX_ARRAY_SIZE:
        sys.exit("sbatch: error: Batch job submission failed: Invalid job array specification")
    number = 100 + len(list(HOME.glob("*.state")))
    tasks = [f"{number}_{i}" for i in range(int(array[1]) + 1)] if array else [str(number)]
    for task in tasks:
        (HOME / f"{task}.state").write_text("PENDING")
    copy = HOME / f"{number}.sh"
    copy.write_text(Path(script).read_text())
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    subprocess.Popen([sys.executable, __file__, "work", copy, *tasks], **quiet)
    print(f"Submitted batch job {number}")


def work(script, *tasks):
    for task in tasks:
        number, _, index = task.partition("_")
        env = {"SLURM_JOB_ID": number, "SLURM_NTASKS": "1", "SLURM_PROCID": "0", "TASK": task}
        env |= {"SLURM_ARRAY_JOB_ID": number, "SLURM_ARRAY_TASK_ID": index} if index else {}
        state = HOME / f"{task}.state"
        while state.read_text() == "PENDING":
            state.write_text("RUNNING")
            failed = subprocess.call(["bash", script], env=os.environ | env)
            if state.read_text() == "RUNNING":
                state.write_text("FAILED" if failed else "COMPLETED")


def srun(*arguments):
    log = arguments[arguments.index("--error") + 1].replace("%t", "0")
    with Path(re.sub("%A_%a|%j", os.environ["TASK"], log)).open("a") as output:
        command = arguments[arguments.index("-u") - 1 :]
        sys.exit(bool(subprocess.call(command, stdout=output, stderr=output)))


def squeue(*arguments):
    for path in HOME.glob(f"{arguments[-1]}*.state"):
        if path.read_text() not in ("FAILED", "COMPLETED", "CANCELLED"):
            print(path.stem)


def scontrol(action, task):
    (HOME / f"{task}.state").write_text({"requeue": "PENDING"}[action])


def scancel(task, *options):
    (HOME / f"{task}.state").write_text("CANCELLED")


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
