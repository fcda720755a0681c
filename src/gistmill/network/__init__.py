"""The PyTorch network: token tables, a backbone and the mixture.

Shapes: D documents, S source positions, Q queries per document (the steps of a summary in
training, the hypotheses of a beam in search), C tokens of a distribution.
"""
