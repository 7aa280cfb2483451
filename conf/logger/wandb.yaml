name: wandb
project: null # null follows WANDB_PROJECT, and else is ccfexp
entity: null # null follows WANDB_ENTITY
group: null
mode: null # online or offline; null follows WANDB_MODE
