# @package _global_
# One job after another, in this process.
