repo:
  namespace: allfold
  api: v2.0
