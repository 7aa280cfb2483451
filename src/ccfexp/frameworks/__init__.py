"""LightningModules that wrap any base model: each shapes the loss, and may adjust the scores."""
