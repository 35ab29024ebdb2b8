# The features of the well-known Titanic tutorials.
Title: {step: extract, columns: Name, pattern: ',\s*([^.]+)\.'}
rare_titles: {step: rare, columns: Title, min_count: 10}
FamilySize: {step: derive, expression: SibSp + Parch + 1}
IsAlone: {step: derive, expression: FamilySize == 1}
fill: {step: impute, columns: [Age, Fare, Embarked]}  # medians, and the commonest port
keep:
  step: keep
  columns: [Pclass, Sex, Age, SibSp, Parch, Fare, Embarked, Title, FamilySize, IsAlone]
auto: {step: auto}
