"""Small reports, and what their pages hold."""

import base64
import re
from xml.etree import ElementTree

import keras

import tfgnn_zoo as zoo

HOSTILE = ["<script>alert(1)</script>", r"$x$ $\frac{$", "日本語", "_عربي", '"><img src=x>', "{{ 7 * 7 }}"]


def ready(task, data, *arguments, **options):
    keras.utils.set_random_seed(0)
    model = task(zoo.encoders.GCN([4]), *arguments, **options)
    graph = getattr(data, "train_graph", data)
    model.adapt(graph)
    if hasattr(model, "adapt_labels"):
        model.adapt_labels(graph, graph.labelled_rows())
    return model


def page(model, data, **given):
    empty = {"history": {}, "scores": {}, "metric": model.headline_metric, "notes": []}
    return zoo.report.render(model, data, **empty | given)


def sections(html):
    return re.findall('<section id="(.*?)"', html)


def drawn_texts(html):
    images = [base64.b64decode(data) for data in re.findall('base64,(.*?)"', html)]
    return {text.text for image in images for text in ElementTree.fromstring(image).findall(".//{*}text")}
