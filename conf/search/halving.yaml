method: halving
