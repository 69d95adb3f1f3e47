"""The sentences that head a report: what the best model does for its aim, and why it is best."""

import numpy as np

from classline.dataset.names import listed
from classline.dataset.schema import Array
from classline.evaluation.leaderboard import BLOCK_NAMES, Leaderboard
from classline.evaluation.result import Result
from classline.reporting.decision_wording import how_it_answers, when_it_is_sure
from classline.reporting.run import Run
from classline.reporting.wording import with_interval

# A class is rare if it has less than this part of an even share: of two classes, under a quarter.
RARE = 0.5
# A smaller share is written with a decimal.
SMALL_SHARE = 0.095
# Two log losses get as many more decimals as it takes to show which is lower.
DECIMALS = 3
MOST_DECIMALS = 6


def verdict(run: Run) -> str:
    """Opens with what was asked for or, with a rare class, with what the model flags and finds.

    If test rows overlap training, the score on the remaining test rows comes before all else.
    """
    best = run.board.best
    sentences = [_describe_disjoint_test(run)]
    if run.block in best.estimates:
        predicates = [_cost(run), _flags_and_finds(run), _sureness(run)]
        if run.aim.metric == "share_at_accuracy":
            predicates.reverse()
        subject = "The ensemble" if best.training.weights else best.name
        for predicate in filter(None, predicates):
            sentences.append(f"{subject} {predicate}.")
            subject = "It"
    sentences += [_choice(run.board), _test_score(run)]
    return " ".join(filter(None, sentences))


def _describe_disjoint_test(run: Run) -> str | None:
    """Give the score on the test rows that share no group or duplicate with training."""
    if not run.disjoint_test_estimates:
        return None
    best = run.board.best
    test = run.select_disjoint_test(best)
    estimates = run.disjoint_test_estimates[best.name]
    overlap_count = len(run.overlapping_test_rows)
    if not estimates:
        text = (
            f"{overlap_count:,} of the {overlap_count + len(test.rows):,} test rows share a group "
            "or a duplicate with training"
        )
        if len(test.rows):
            text += ", and the others are all of one class"
        return f"{text}. So there is no test score for new rows, and those below may be too high."

    accuracy = estimates["accuracy"]
    subject = "the ensemble" if best.training.weights else best.name
    text = (
        f"On the {len(test.rows):,} test rows that share no group or duplicate with training, "
        f"{subject} gets {accuracy.value:.1%} right (95% interval {accuracy.low:.1%} to "
        f"{accuracy.high:.1%})"
    )
    metric = run.board.metric
    if metric != "accuracy" and metric in estimates:
        text += f", and its {metric} is {with_interval(estimates[metric])}"
    return (
        f"{text}. The test scores below include the other {overlap_count:,}, and may be too high."
    )


def _percent(share: float) -> str:
    return f"{share:.1%}" if 0 < share < SMALL_SHARE else f"{share:.0%}"


def _cost(run: Run) -> str | None:
    if not run.aim.costs:
        return None
    best = run.board.best
    cost = best.estimates[run.block]["cost"]
    constant = run.board.baseline.estimates[run.block]["cost"]
    return (
        f"makes mistakes that cost {cost.value:.3f} a {BLOCK_NAMES[run.block]} "
        f"row (95% interval {cost.low:.3f} to {cost.high:.3f}); the best constant answer, "
        f"'{_constant_answer(run)}', costs {constant.value:.3f}"
    )


def _constant_answer(run: Run) -> str:
    return run.classes[np.argmax(run.counts["train"] * np.array(run.aim.costs or 1))]


def _watched_classes(run: Run) -> Array:
    """Returns the classes that the user looks for: the positive one of a target, else the rare."""
    if run.aim.for_two_classes:
        return np.array([1])
    counts = run.counts["train"]
    return np.flatnonzero(counts < RARE * counts.mean())


def _flags_and_finds(run: Run) -> str | None:
    best = run.board.best
    scored = run.scored[best.name][run.block]
    watched = _watched_classes(run)
    is_watched = np.isin(scored.targets, watched)
    if not is_watched.any():
        return None
    is_flagged = np.isin(scored.predicted, watched)
    hits = (is_flagged & (scored.predicted == scored.targets)).sum()
    names = listed([f"'{run.classes[number]}'" for number in watched])
    rows = f"{BLOCK_NAMES[run.block]} rows"
    if not is_flagged.any():
        return f"flags none of the {rows}, and so finds none of {names}"

    flags = f"flags {_percent(is_flagged.mean())} of the {rows}"
    precision = _percent(hits / is_flagged.sum())
    finds = f"it finds {_percent(hits / is_watched.sum())} of all"
    if len(watched) == 1:
        return f"{flags}; {precision} of those are {names}; {finds}"
    return f"{flags} as a rare class ({names}); {precision} of those are right; {finds}"


def _sureness(run: Run) -> str | None:
    best = run.board.best
    decision = best.training.decision
    target = run.aim.target_accuracy
    if not target:
        return None
    if decision.sure_from is None:
        return f"is sure of no row: more labelled rows are needed for an accuracy of {target:g}"
    estimates = best.estimates[run.block]
    share = _percent(estimates["sure_share"].value)
    text = f"is sure of {share} of the {BLOCK_NAMES[run.block]} rows"
    accuracy = estimates.get("sure_accuracy")
    if accuracy is None:
        return text
    return (
        f"{text}, and {accuracy.value:.1%} of those are right (95% interval {accuracy.low:.1%} to "
        f"{accuracy.high:.1%}; the target is {100 * target:g}%)"
    )


def _choice(board: Leaderboard) -> str:
    best = board.best
    if board.held_out is None:
        if set(board.baseline.independent_rows) <= {"test"}:
            return f"{best.name} is listed first; nothing was held out to rank the models on."
        return (
            f"The few held-out rows cannot tell which model is best; {best.name} is listed first."
        )
    if not board.held(best):
        return f"No model gives {board.metric} on the held-out rows; {best.name} is listed first."
    block = BLOCK_NAMES[board.held_out]
    leader = board.by_metric[0]

    def score(result: Result, metric: str, decimals: int = DECIMALS) -> str:
        estimate = board.held(result, metric)
        return f"{estimate.value:.{decimals}f}" if estimate else "none"

    text = f"{best.name} is the best model, by {block} "
    if best is leader:
        text += f"{board.metric} ({score(best, board.metric)})"
    else:
        for decimals in range(DECIMALS, MOST_DECIMALS + 1):
            loss = score(best, "log_loss", decimals)
            leaders_loss = score(leader, "log_loss", decimals)
            if loss != leaders_loss:
                break
        text += (
            f"log loss ({loss}, against {leaders_loss} for {leader.name}). That decides because "
            f"its {board.metric} ({score(best, board.metric)}) is within noise of the leader's "
            f"({score(leader, board.metric)})"
        )
    if best.training.weights:
        text += f". The best single model is {board.best_single.name}"
    return text + "."


def _test_score(run: Run) -> str | None:
    best = run.board.best
    if "test" not in best.estimates:
        one_class = "test" in best.independent_rows
        return "The test rows are all of one class, so they give no score." if one_class else None
    accuracy = best.estimates["test"]["accuracy"]
    baseline = run.board.baseline.estimates["test"]["accuracy"]
    subject = "The ensemble" if best.training.weights else "It"
    constant = f"'{_constant_answer(run)}'" if run.aim.costs else "the commonest class"
    text = (
        f"{subject} gets {accuracy.value:.1%} of the test rows right (95% interval "
        f"{accuracy.low:.1%} to {accuracy.high:.1%}); always answering {constant} gets "
        f"{baseline.value:.1%}."
    )
    if accuracy.value < baseline.value and how_it_answers(best.training.decision, run.classes):
        text += (
            f" That is because its answers are {_purpose(best)}, not for accuracy: it accepts "
            "false alarms to find more."
        )
    return text


def _purpose(result: Result) -> str:
    aim = result.training.decision.aim
    threshold = result.training.threshold
    if aim.threshold:
        return "set by evaluate.threshold"
    if aim.costs:
        return "chosen for the least cost"
    if aim.flag_share:
        return f"chosen to flag {100 * aim.flag_share:g}% of the rows"
    if threshold and threshold.chosen_for.startswith("target_"):
        metric = threshold.chosen_for.removeprefix("target_")
        return f"chosen for a {metric} of {threshold.target:g}"
    return f"chosen for {threshold.chosen_for if threshold else aim.serves}"


def decision_note(run: Run, result: Result) -> str:
    """Tells how a model's scores become answers. It is empty if the likeliest class just wins."""
    decision = result.training.decision
    sentences = []
    answers = how_it_answers(decision, run.classes)
    if answers:
        sentences.append(f"{result.name} {answers}, {_purpose(result)}.")
    for block, estimates in result.estimates.items():
        if decision.threshold is not None and block in (run.board.held_out, "test"):
            precision = with_interval(estimates["precision"])
            recall = with_interval(estimates["recall"])
            sentences.append(
                f"In {BLOCK_NAMES[block]}, precision is {precision} and recall {recall}."
            )
    if decision.sure_from is not None:
        sentences.append(when_it_is_sure(decision) or "")
    return " ".join(sentences)
