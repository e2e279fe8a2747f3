"""Making the most of a few target labels: which rows to ask about, and what to do with the answers.

The labels weigh the stored trials (`pool`), and a Gaussian process corrects the weighted mean's
log probabilities (`correction`). `questions` picks the rows that tell that process most, and
`estimate` says how accurate the outcome is. None of it needs more than NumPy and SciPy.
"""
