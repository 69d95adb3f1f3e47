"""What each metric means, in a line."""

MEANINGS = {
    "accuracy": "the share of rows that get the right answer",
    "f1_macro": "how well each class is found without false alarms, averaged so that a rare class "
    "counts as much as a common one. 1 is perfect",
    "log_loss": "how little probability the true class gets. Lower is better, and 0 is perfect",
    "roc_auc": "how often a row of a class gets a higher score for it than another row does. "
    "Guessing gives 0.5",
    "precision": "of the rows answered as the positive class, the share that belong to it",
    "recall": "of the positive class's rows, the share that are found",
    "f1": "precision and recall in one figure, which is high only if both are",
    "average_precision": "precision, averaged over all levels of recall",
    "cost": "what the mistakes cost a row, by evaluate.costs. Lower is better",
    "precision_at_share": "precision when the share of rows that you asked for is flagged",
    "recall_at_precision": "the most recall at the precision that you asked for",
    "precision_at_recall": "the most precision at the recall that you asked for",
    "share_at_accuracy": "the largest share of rows that could be answered at the target accuracy",
    "sure_share": "the share of answers that are marked as sure",
    "sure_accuracy": "the share of the sure answers that are right",
}
