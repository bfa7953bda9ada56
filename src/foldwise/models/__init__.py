"""scikit-learn estimators that take text categories and missing values as they are."""

lazy from foldwise.models.bayes.estimator import NaiveBayes
lazy from foldwise.models.linear.estimators import CoxRegression, ProportionalOddsClassifier
lazy from foldwise.models.neighbors.estimators import KNNClassifier, KNNRegressor
lazy from foldwise.models.rules.estimators import OneRClassifier, RipperClassifier
lazy from foldwise.models.trees.boost.estimators import BoostClassifier, BoostRegressor
lazy from foldwise.models.trees.c50.estimator import C50Classifier
lazy from foldwise.models.trees.cart.estimators import CARTClassifier, CARTRegressor
lazy from foldwise.models.trees.ctree.estimators import ConditionalTreeClassifier, ConditionalTreeRegressor
lazy from foldwise.models.trees.forest.estimators import ForestClassifier, ForestRegressor, SurvivalForest
lazy from foldwise.models.trees.impurity import (
    entropy,
    gain_ratio,
    gini,
    information_gain,
    misclassification_error,
)

__all__ = [
    "BoostClassifier",
    "BoostRegressor",
    "C50Classifier",
    "CARTClassifier",
    "CARTRegressor",
    "ConditionalTreeClassifier",
    "ConditionalTreeRegressor",
    "CoxRegression",
    "ForestClassifier",
    "ForestRegressor",
    "KNNClassifier",
    "KNNRegressor",
    "NaiveBayes",
    "OneRClassifier",
    "ProportionalOddsClassifier",
    "RipperClassifier",
    "SurvivalForest",
    "entropy",
    "gain_ratio",
    "gini",
    "information_gain",
    "misclassification_error",
]
