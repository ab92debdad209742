"""Runs SavedModels the way TF Serving does: in a session, with none of the code that made them.

This file is a script, run in a fresh process, and imports nothing from its package. It reads a JSON list of
`{"model": folder, "signature": name, "inputs": {...}}`, and prints a list of each request's outputs.
"""

import gc
import itertools
import json
import sys
from typing import Any

import tensorflow as tf


def unservable_operations(graph: Any) -> set[str]:
    """Operations that a stock model server on a CPU cannot run."""
    nodes = itertools.chain(graph.node, *(function.node_def for function in graph.library.function))
    found = {node.op for node in nodes if node.op.startswith("Cudnn") or "PyFunc" in node.op}
    compiled = (f for f in graph.library.function if "_XlaMustCompile" in f.attr and f.attr["_XlaMustCompile"].b)
    return found | {"_XlaMustCompile" for _ in compiled}


def _plain(array: Any) -> list:
    """Lists of text and finite numbers, as the REST API needs them."""
    return json.loads(json.dumps(array.tolist(), default=bytes.decode, allow_nan=False))


def answer(requests: list[dict[str, Any]]) -> list[dict[str, Any]]:
    answers = []
    for folder, group in itertools.groupby(requests, lambda request: request["model"]):
        with tf.compat.v1.Session(graph=tf.Graph()) as session:
            meta_graph = tf.compat.v1.saved_model.loader.load(session, ["serve"], folder)
            if found := unservable_operations(meta_graph.graph_def):
                sys.exit(f"TF Serving cannot run {', '.join(sorted(found))}.")
            for request in group:
                signature = meta_graph.signature_def[request["signature"]]
                feeds = {signature.inputs[name].name: value for name, value in request["inputs"].items()}
                outputs = session.run({name: info.name for name, info in signature.outputs.items()}, feeds)
                answers.append({name: _plain(value) for name, value in outputs.items()})
    return answers


if __name__ == "__main__":
    json.dump(answer(json.load(sys.stdin)), sys.stdout)
    gc.freeze()  # for a quick exit
