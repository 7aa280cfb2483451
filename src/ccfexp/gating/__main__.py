"""Learn from a biased log whether to show each user a costly feature.

  python -m ccfexp.gating                                   # simulated users; no download
  python -m ccfexp.gating dataset=hillstrom objective=unit_selection
  python -m ccfexp.gating dataset=file dataset.path=log.csv evaluation.budget=0.3
  python -m ccfexp.gating -m objective=naive,causal_logic,uplift seed=0,1,2

Choices (the first is the default)
  dataset     sim, hillstrom, file
  objective   causal_logic, effect (the extra outcome, such as revenue), causal_logic_paper, naive,
              unit_selection, uplift, logged, show_all
  logger, launcher and search are as in python -m ccfexp

Common settings
  evaluation.budget    a share of the cost of showing everyone (what the log spent)
  utility.alpha        the worth of a click, in units of the mean cost
  objective.bonus      the same, for membership of the causal group
  payoffs.complier, .always_taker, .never_taker, .defier
  dataset.randomized   true for an A/B test
  dataset.features, dataset.columns.shown, .clicks, .cost, .randomized, ...

Add --cfg job to see every setting. To score new users: python -m ccfexp.gating.decide --help
"""

from ccfexp.gating.command import COMMAND

if __name__ == "__main__":
    COMMAND.main(__doc__)
