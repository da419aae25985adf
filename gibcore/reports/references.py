"""The works that a methods paragraph may cite, under the words by which it cites them."""

from gibcore.reports.document import Block, Heading, Items

# fmt: off
WORKS = {
    "the MLGIB paper": "MLGIB: Multi-Label Graph Information Bottleneck for Expressive and Robust Message "
                       "Passing.",
    "the SGIB paper": "Self-Supervised Graph Representation Learning via Information Bottleneck.",
    "Bei et al., 2025": "Correlation-Aware Graph Convolutional Networks for Multi-Label Node Classification. "
                        "KDD.",
    "Benjamini and Hochberg, 1995": "Controlling the False Discovery Rate: A Practical and Powerful Approach "
                                    "to Multiple Testing. Journal of the Royal Statistical Society B, 57.",
    "Defferrard et al., 2016": "Convolutional Neural Networks on Graphs with Fast Localized Spectral "
                               "Filtering. NeurIPS.",
    "DeLong et al., 1988": "Comparing the Areas under Two or More Correlated Receiver Operating "
                           "Characteristic Curves: A Nonparametric Approach. Biometrics, 44.",
    "Hassani and Khasahmadi, 2020": "Contrastive Multi-View Representation Learning on Graphs. ICML.",
    "Karhadkar et al., 2023": "FoSR: First-Order Spectral Rewiring for Addressing Oversquashing in GNNs. "
                              "ICLR.",
    "Kipf and Welling, 2016": "Variational Graph Auto-Encoders. arXiv:1611.07308.",
    "Kipf and Welling, 2017": "Semi-Supervised Classification with Graph Convolutional Networks. ICLR.",
    "Liu et al., 2020": "Supervised Learning Is an Accurate Method for Network-Based Gene Classification. "
                        "Bioinformatics, 36.",
    "Mavromatis and Karypis, 2021": "Graph InfoClust: Maximizing Coarse-Grain Mutual Information in Graphs. "
                                    "PAKDD.",
    "Mikolov et al., 2013": "Distributed Representations of Words and Phrases and Their Compositionality. "
                            "NeurIPS.",
    "Monti et al., 2017": "Geometric Deep Learning on Graphs and Manifolds Using Mixture Model CNNs. CVPR.",
    "Ng et al., 2001": "On Spectral Clustering: Analysis and an Algorithm. NeurIPS.",
    "Nguyen et al., 2023": "Revisiting Over-Smoothing and Over-Squashing Using Ollivier-Ricci Curvature. "
                           "ICML.",
    "Peng et al., 2020": "Graph Representation Learning via Graphical Mutual Information Maximization. WWW.",
    "Perozzi et al., 2014": "DeepWalk: Online Learning of Social Representations. KDD.",
    "Rong et al., 2020": "DropEdge: Towards Deep Graph Convolutional Networks on Node Classification. ICLR.",
    "Steck, 2019": "Embarrassingly Shallow Autoencoders for Sparse Data. WWW.",
    "Topping et al., 2022": "Understanding Over-Squashing and Bottlenecks on Graphs via Curvature. ICLR.",
    "Veličković et al., 2018": "Graph Attention Networks. ICLR.",
    "Veličković et al., 2019": "Deep Graph Infomax. ICLR.",
    "Wu et al., 2020": "Graph Information Bottleneck. NeurIPS.",
    "Zhou et al., 2004": "Learning with Local and Global Consistency. Advances in Neural Information "
                         "Processing Systems 16.",
    "Zhu et al., 2020": "Deep Graph Contrastive Representation Learning. arXiv:2006.04131.",
    "Zhu et al., 2021": "Graph Contrastive Learning with Adaptive Augmentation. WWW.",
}
# fmt: on


def with_references(sentences: list[str]) -> list[Block]:
    """A paragraph, and then the works that it cites."""
    paragraph = " ".join(filter(None, sentences))
    cited = [f"{key[0].upper()}{key[1:]}. {work}" for key, work in WORKS.items() if key in paragraph]
    return [paragraph, Heading("References"), Items(cited)] if cited else [paragraph]
