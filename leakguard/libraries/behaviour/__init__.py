"""Importing registers the handlers."""

import leakguard.libraries.boosting.training
import leakguard.libraries.kedro.pipelines
import leakguard.libraries.keras.training
import leakguard.libraries.numpy.arithmetic
import leakguard.libraries.numpy.random
import leakguard.libraries.numpy.shapes
import leakguard.libraries.optimizers.studies
import leakguard.libraries.pandas.columns
import leakguard.libraries.pandas.groups
import leakguard.libraries.pandas.joins
import leakguard.libraries.pandas.rows
import leakguard.libraries.pandas.values
import leakguard.libraries.polars.expressions
import leakguard.libraries.python.builtins
import leakguard.libraries.python.containers
import leakguard.libraries.python.iterables
import leakguard.libraries.python.storage
import leakguard.libraries.python.strings
import leakguard.libraries.settings.command_line
import leakguard.libraries.settings.files
import leakguard.libraries.sklearn.bundles
import leakguard.libraries.sklearn.composites
import leakguard.libraries.sklearn.datasets
import leakguard.libraries.sklearn.inheritance
import leakguard.libraries.sklearn.metrics
import leakguard.libraries.sklearn.models
import leakguard.libraries.sklearn.protocol
import leakguard.libraries.sklearn.splitters
import leakguard.libraries.sklearn.transformers
import leakguard.libraries.sklearn.validation
import leakguard.libraries.statsmodels.models
import leakguard.libraries.torch.training  # noqa: F401
