# Makes up rows of the smaller classes between neighbours; a category gets a real level.
step: smote
