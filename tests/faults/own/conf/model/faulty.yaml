faulty:
  classifier: faulty.Faulty
  needs: [raw]
  curve: depth
  params:
    depth: 1..30
