# The Titanic features, with age and fare as bins.
defaults:
  - titanic
  - _self_

age_bins: {step: bins, columns: Age, bins: 5, by: width}
fare_bins: {step: bins, columns: Fare, bins: 4, by: count}
keep:
  columns: [Pclass, Sex, Age, Fare, Embarked, Title, FamilySize]
