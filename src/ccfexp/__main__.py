"""`python -m ccfexp`: train and evaluate one experiment, or a sweep of them."""

from ccfexp.runner.recommendation import COMMAND

if __name__ == "__main__":
    COMMAND.main()
