"""Training MLGIB as published."""

from torch import Tensor, nn

from gibcore.models.baselines.frame import Classifier, Standardiser
from gibcore.models.baselines.stacked import Stacked
from gibcore.models.mlgib.label_dictionary import learn_dictionary
from gibcore.models.mlgib_paper.layer import DictionaryScore, PublishedLayer, initialise, shortened
from gibcore.models.mlgib_paper.messages import GaussianMessages
from gibcore.models.mlgib_paper.settings import PublishedSettings
from gibcore.ops.blocks import Block
from gibcore.training.classifier.batch import NodeInputs


class Published(Stacked):
    settings: PublishedSettings

    def fit_extras(self) -> dict[str, Tensor]:
        dictionary = learn_dictionary(self.labels[self.train], self.settings.dictionary_width)
        return {"dictionary": shortened(dictionary)}

    @classmethod
    def network(
        cls, settings: PublishedSettings, edges: Block, inputs: NodeInputs, extras: dict[str, Tensor]
    ) -> Classifier:
        model = super().network(settings, edges, inputs, extras)
        initialise(model)
        if settings.standardise and isinstance(inputs.features, Tensor):
            model.scale_features = Standardiser(inputs.features)
        return model

    @classmethod
    def layer(cls, settings: PublishedSettings, edges: Block, extras: dict[str, Tensor]) -> nn.Module:
        s = settings
        score = DictionaryScore(extras["dictionary"], s.width) if s.aib else None
        messages = GaussianMessages(s.width, s.message_width, s.components) if s.hib else None
        return PublishedLayer(s.width, s.samples, score, messages)

    def speeds(self) -> dict[Tensor, float]:
        return {}  # the paper has one learning rate

    def edges(self, graph: Block) -> Block:
        return graph.only("weight")

    def step_floats(self, edges: Block) -> int:
        s = self.settings
        sampled = min(len(edges.source), s.samples * edges.num_targets) if s.aib else len(edges.source)
        nodes = edges.num_targets * 12 * (s.width + self.labels.shape[1])
        return s.layers * (nodes + 30 * len(edges.source) + 14 * sampled * s.message_width)
