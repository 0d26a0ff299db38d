"""What runs among the peers. It takes a task's name, reads JSON and ends with a line of JSON."""

import json
import sys
import time


def weat(sets, words, vectors):
    from gensim.models import KeyedVectors
    from wefe.metrics import WEAT
    from wefe.query import Query
    from wefe.word_embedding_model import WordEmbeddingModel

    keyed = KeyedVectors(len(vectors[0]))
    keyed.add_vectors(words, vectors)
    model, query = WordEmbeddingModel(keyed), Query([sets["X"], sets["Y"]], [sets["A"], sets["B"]])
    started = time.perf_counter()
    found = WEAT().run_query(query, model, calculate_p_value=True, p_value_iterations=10_000)
    return time.perf_counter() - started, {k: float(found[k]) for k in ("effect_size", "p_value")}


def log(database, curves, folder):
    from mlflow import MlflowClient
    from mlflow.entities import Metric

    client = MlflowClient(database)
    experiment = client.create_experiment("generated", folder)
    runs = [client.create_run(experiment).info.run_id for _ in curves]
    for run, curve in zip(runs, curves, strict=True):
        client.log_batch(run, [Metric("probe_accuracy", value, 0, step) for step, value in curve])
    return runs


if __name__ == "__main__":
    print(json.dumps({"weat": weat, "log": log}[sys.argv[1]](**json.load(sys.stdin))))
