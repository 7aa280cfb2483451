"""ccfexp trains and evaluates a recommender inside a causal framework.

  python -m ccfexp model=gru4rec framework=ccf_r1r       # a simulated shop; no download
  python -m ccfexp dataset=ml100k model=mf framework=ccf_d1 framework.omega=0.3
  python -m ccfexp -m framework=original,ccf_r1r seed=0,1,2      # a sweep
  python -m ccfexp.compare model=mf framework=ips,mine.py:Mine   # does it help?

Choices (the first is the default)
  dataset     sim, ml100k, ml1m, coat, coat_randomized, coat_paper, yahoo, kuairand,
              file (dataset.path=clicks.csv), custom (dataset._target_=file.py:Class)
  model       gru4rec, mf, ncr, sasrec, lightgcn, ease, pop,
              custom (model._target_=file.py:Class)
  framework   original, ccf_k1, ccf_d1, ccf_r1r, ccf_r1n, ccf_c,
              discount, cause, ips, dr, dcf, dice, macr, pda, custom
  loss        softmax, bpr, bce, custom (loss._target_=file.py:function)
  logger      local, wandb
  experiment  tuned, best (each model's best framework too), paper (the authors'
              training settings), untuned (no preset for the data set)
  launcher    serial, joblib, ray, slurm, slurm_local (for sweeps)
  search      none, optuna (search.trials=20; chooses on validation data)

Common settings
  framework.omega, .epsilon   weight and threshold of CCF's constraint
  framework.k, .radius, .n    selection rank, noise radius, counterfactuals for each row
  dataset.split               last, time, random, or intervened (balanced by popularity)
  seed, data_seed             training randomness; split and candidate randomness
  training.lr, .batch_size    and the rest of the optimiser's settings
  trainer.max_epochs          and any other argument of Lightning's Trainer
  runs_dir, data_dir          where results go; where public data is kept

Add --cfg job to a command to see its settings without running it.
A finished run is not repeated, and an interrupted one resumes.
Other commands, each with --help: python -m ccfexp.compare, .report, .recommend, .audit,
.gating, .contract and .dashboard
"""

from ccfexp.recsys.command import COMMAND

if __name__ == "__main__":
    COMMAND.main(__doc__)
