"""The recommendation command."""

from ccfexp.runner.command import Command
from ccfexp.runner.plan import plan
from ccfexp.runner.summary import print_summary

_GROUPS = ("dataset", "model", "framework", "loss", "logger", "experiment", "launcher", "search")
COMMAND = Command("config", {group: group for group in _GROUPS}, "framework", plan, print_summary)
