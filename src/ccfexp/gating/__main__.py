"""`python -m ccfexp.gating`: train and evaluate one show-or-suppress model, or a sweep of them."""

from ccfexp.gating.command import COMMAND

if __name__ == "__main__":
    COMMAND.main()
