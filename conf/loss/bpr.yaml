name: bpr
