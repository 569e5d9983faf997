"""Python's built-ins and standard library, and the packages that only draw, print or log."""

from leakguard.interpreter.spec import LibrarySpec

SPEC = LibrarySpec(
    "python",
    verbs={
        "reads": "load reader DictReader",
        "writes": "dump write_bytes",
        "writes_csv": "writerow writerows",
    },
    well_known={
        "plt": "matplotlib.pyplot",
        "sns": "seaborn",
        "display": "IPython.display",
        "os": "os",
        "tqdm": "tqdm.tqdm",
        "Path": "pathlib.Path",
    },
    silent="""
        matplotlib pylab seaborn plotly bokeh altair missingno wordcloud IPython logging loguru
        warnings gc time sys streamlit wandb graphviz pydotplus pprint rich tabulate shap
    """,
    exhaustive="requests httpx",
    sample_readers="imread load_img load_image read_image dcmread",
)
