"""Holds an export, as a server runs it, to its Keras model."""

from tests.serving import questions
from tests.serving.loader.load import agrees
from tests.serving.own_requests import curl_answers, replay_warmup
from tests.serving.servers import serving
from tfgnn_zoo.client import RestClient


def check_served(model, version, graphs, stored):
    """Compares every signature with the Keras model, and runs the export's own requests."""
    name = version.parent.name
    with serving({name: version}) as server:
        client = RestClient(name, server.rest)
        asked = [each for graph in graphs for each in questions.about_graph(model, client.signatures, graph)]
        asked += questions.about_stored(model, client.signatures, stored) if stored else []
        assert {question.signature for question in asked} == set(client.signatures)
        for signature, inputs, expected in asked:
            answer = client.send(inputs, signature)
            assert agrees(answer, expected), (signature, answer, expected)
        assert "serving_default" in replay_warmup(version, server)
        answers = curl_answers(version, server)
        assert answers and all("outputs" in answer for answer in answers), answers
