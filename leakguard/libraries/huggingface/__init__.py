"""Hugging Face: `datasets`, `transformers` and `evaluate`."""

from leakguard.interpreter.spec import LibrarySpec

SPEC = LibrarySpec(
    "huggingface",
    verbs={"reads": "from_pretrained load_from_disk", "writes": "save_pretrained save_to_disk"},
    packages="datasets transformers",
    extends="torch sklearn keras pandas numpy",
    loaded_for="datasets evaluate peft transformers trl",
    distinctive="remove_columns rename_column save_pretrained train_test_split",
    signatures={
        "transformers.Trainer": "model args data_collator train_dataset eval_dataset",
        "datasets.load_dataset": "path name data_dir data_files split",
    },
)
