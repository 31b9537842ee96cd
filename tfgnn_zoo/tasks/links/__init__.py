"""Link prediction: the task and its decoders."""

from tfgnn_zoo.tasks.links.decoders import CommonNeighborDecoder, DotDecoder, MLPDecoder
from tfgnn_zoo.tasks.links.predictor import LinkPredictor
from tfgnn_zoo.tasks.links.recommending import Recommendations

__all__ = ["CommonNeighborDecoder", "DotDecoder", "LinkPredictor", "MLPDecoder", "Recommendations"]
