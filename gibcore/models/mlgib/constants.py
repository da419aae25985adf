"""The default MLGIB's tuned constants. They were chosen on validation nodes, and serve all graphs."""

# Inputs and the base predictor
KEY_LABELS = 128  # with more labels, about this many train the model
FOLDS = 5  # of the training nodes
DIRECTED_RANK = 64  # singular vectors that describe what a node points at
SUPPORT_POWER = 1 / 3  # a mean over n neighbours is multiplied by this power of n
REACH = 20  # about how many close nodes a sender's diffused features are averaged over
PENALTY_FACTOR = 1.6  # the evidence suits squared error; ranking is better with more shrinkage
FEW_NODES = 100  # with so many training nodes, that factor doubles
PENALTY_RANGE = (0.03, 1e4)  # of the ridge penalty on a group of columns
COMPATIBILITY_ERRORS = 2  # standard errors within which a correlation between labels counts as none
FIRST_VOTE = 0.15  # the weight of the neighbours' vote in the first result
EMBEDDING_RANK = 64  # principal components of the base predictor's columns in a node's embedding

# Beliefs. The floors keep logarithms finite.
MIN_OVERLAP = 0.01  # expected shared labels
MIN_ERROR = 1e-3  # expected squared distance
MIN_RATIO = 0.05  # of a count of labels to the usual count

# A layer
OVERLAP_POWER = 0.5  # an edge's probability grows with this power of the labels that its ends share
SELF_WEIGHT = 0.1  # the self edge's weight before training, where a typical neighbour's is 1
RELATED_CREDIT = -3.0  # the logit of what a pair of related labels counts for before training
ODDS_SCALE = 0.3  # that channel has large values, so its coefficient must move slowly
MAX_LOG_GAIN = 5.0  # an MLP can scale a message or a variance by e to at most ± this
NOISE = 0.1  # a message's noise in training, as a share of its forecast error
FEW_POSITIVES = 10  # a label with this many members gets half of the learned steepness

# Training
SELECTION_WEIGHT = 0.25  # times the labels' entropy, so that this loss weighs the same on every graph
ADAM_BETAS = (0.7, 0.95)  # in a few dozen steps, Adam's usual memory would overshoot
GAIN_SPEED = 4.0  # times the learning rate, for the few numbers that steer a whole layer
POSITIVES_FOR_MLPS = 1000  # with fewer training labels the MLPs learn more slowly, or grow overconfident
POSITIVES_FOR_GAINS = 100  # the same for the gains
STEP_NODES = 600  # about the most in a step on the whole graph
STEPS_A_FOLD = (3, 8)  # the fewest and the most
USUAL_DEGREE = 50  # `fanout` and `samples` suit a median degree up to this, and grow with a larger one
DENSE_STEP_EDGES = 100_000  # a step on such a dense graph has fewer nodes instead
START_NODES = 300  # of each fold, on which the edge scalars are standardised and the channels calibrated
CALIBRATION_SPREAD = 0.1  # the prior's, on how far a channel moves the total

# Rank ranges
REPEATS = 3  # of the final pass, with fewer labels

# Missing labels
HIDINGS = 5  # the mix is learned by hiding one in so many annotations
COARSENED = 0.5  # the share of hidden terms that leave a parent behind, since curators often refine a term
LABEL_PENALTY = 2.0  # of the regression on a node's other labels, beside a correlation matrix
INPUT_LABELS = 2000  # the most that it reads, commonest first
LABEL_SCALES = {"strong": 4.0, "weak": 50.0}  # its output enters as asinh of each of these multiples
RELATED_LABELS = 8  # that share their evidence with a label
WEAK_CORRELATION = 0.1  # related labels count half if their correlations add up to this
MIN_VISIBLE_SHARE = 0.1  # of a node's selection, below which its neighbours' vote fades
MIX_SPREAD = 0.5  # the prior's standard deviation for each weight of the mix
ALIKE_ODDS = (0.6, 0.9)  # see `hiding.alike_share`
MOSTLY_UNLABELLED = (0.6, 0.8)  # likewise
