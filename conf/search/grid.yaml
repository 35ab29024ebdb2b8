method: grid
