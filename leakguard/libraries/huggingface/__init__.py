"""Hugging Face: `datasets`, `transformers` and `evaluate`."""

from leakguard.interpreter.spec import LibrarySpec

SPEC = LibrarySpec(
    "huggingface",
    packages="datasets transformers",
    extends="torch sklearn keras pandas numpy",
    signatures={
        "transformers.Trainer": "model args data_collator train_dataset eval_dataset",
        "datasets.load_dataset": "path name data_dir data_files split",
    },
)
