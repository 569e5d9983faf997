"""PySpark."""

from leakguard.interpreter.spec import LibrarySpec

SPEC = LibrarySpec(
    "pyspark",
    loaded_for="pyspark xgboost.spark synapse.ml mmlspark databricks.connect",
    distinctive="""
        withColumn withColumns withColumnRenamed selectExpr groupBy orderBy randomSplit sampleBy
        approxQuantile dropDuplicates unionAll unionByName crossJoin exceptAll toDF toPandas
        printSchema createOrReplaceTempView createDataFrame na
    """,
    triggers=(("pyspark", "Evaluator"),),
    well_known={"spark": "pyspark.session"},  # a Databricks notebook is given one
)
