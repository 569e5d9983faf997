"""numpy and scipy. The array functions serve their twins in PyTorch and TensorFlow too."""

from leakguard.interpreter.spec import LibrarySpec
from leakguard.model.roles import Role

ROLES = {
    "scipy.stats": {
        Role.TRANSFORMER: "boxcox boxcox_normmax rankdata yeojohnson zscore",
        Role.SELECTOR: """
            f_oneway kendalltau kruskal mannwhitneyu pearsonr pointbiserialr spearmanr ttest_ind
        """,
    },
    "scipy.stats.mstats": {
        Role.TRANSFORMER: "winsorize",
    },
}

SPEC = LibrarySpec(
    "numpy",
    verbs={
        "reads": "loadtxt genfromtxt fromfile load_npz",
        "writes": "save savez savez_compressed save_npz",
        "writes_csv": "savetxt",
    },
    roles=ROLES,
    packages="scipy",
    exhaustive="numpy scipy",
    extends="sklearn",
    signatures={
        "numpy.average": "a axis weights",
        "scipy.stats.mstats.winsorize": "a limits inclusive inplace axis",
        "scipy.stats.zscore": "a axis",
    },
    well_known={"np": "numpy"},
    runtime_hooks={
        "scipy.stats": {},
        "scipy.sparse": {"repack": "hstack csr_matrix.toarray coo_matrix.toarray"},
    },
)
