"""category_encoders."""

from leakguard.interpreter.spec import LibrarySpec
from leakguard.model.roles import Role

ROLES = {
    "category_encoders": {
        Role.TARGET_ENCODER: """
            CountTargetEncoder GLMMEncoder JamesSteinEncoder MEstimateEncoder QuantileEncoder
            SummaryEncoder TargetEncoder WOEEncoder
        """,
        Role.CROSS_FITTED_ENCODER: "CatBoostEncoder LeaveOneOutEncoder",
        Role.TRANSFORMER: "CountEncoder",
        Role.STATELESS: """
            BackwardDifferenceEncoder BaseNEncoder BinaryEncoder GrayEncoder HashingEncoder
            HelmertEncoder MultiHotEncoder OneHotEncoder OrdinalEncoder PolynomialEncoder
            RankHotEncoder SumEncoder
        """,
    },
    "category_encoders.wrapper": {Role.CROSS_FITTED_ENCODER: "NestedCVWrapper"},
}

SPEC = LibrarySpec("category_encoders", roles=ROLES, extends="sklearn")
