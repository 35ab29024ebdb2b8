# 891 passengers of the Titanic; harness:titanic_test has 418 more, without the target.
path: harness:titanic
target: Survived
id: PassengerId
