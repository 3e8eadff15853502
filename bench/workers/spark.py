"""Prints the seconds of one sweep of PySpark's ALS on a Parquet folder, without its set-up."""

import os
import sys
import time

os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
from pyspark.ml.recommendation import ALS
from pyspark.sql import SparkSession

builder = SparkSession.builder.master("local[2]").config("spark.driver.memory", "10g")
frame = builder.config("spark.ui.enabled", "false").getOrCreate().read.parquet(sys.argv[1]).cache()


def seconds(sweeps: int, blocks: int) -> float:
    start = time.perf_counter()
    model = ALS(rank=32, maxIter=sweeps, regParam=0.05, numUserBlocks=blocks, numItemBlocks=blocks)
    model.fit(frame).userFactors.count()
    return time.perf_counter() - start


seconds(1, 2)  # for the compiler, and the cache
print(min((seconds(5, blocks) - seconds(1, blocks)) / 4 for blocks in (2, 10)))
