name: wandb
project: ccfexp
entity: null
group: null
mode: null # online or offline; null follows WANDB_MODE
