"""The ensemble: a weighted geometric mean of the other models, weighed on their held-out scores."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from classline.config.assessment import TrainSettings
from classline.dataset.blocks import held_out, held_out_name
from classline.dataset.schema import Array
from classline.models.interface import Advice
from classline.models.saved.decision import Decision, evidence
from classline.models.saved.names import ENSEMBLE
from classline.models.saved.trained import Manifest
from classline.parallel.threads import on_one_thread
from classline.training.calibration import enough_rows
from classline.training.deciding import FEWEST_ROWS, cross_fitted, decide
from classline.training.refitting import finalize_decision
from classline.training.scored import ANCHOR_BLOCKS, Scored, TrainingNotes

# On the squared weights, against the summed log loss. On few rows it keeps them even.
PENALTY = 2.0
# A model with a smaller share is not worth its time in every prediction.
SMALLEST_SHARE = 0.04
# Added to every weight, so that weights which are all 0 become even shares.
TINY_WEIGHT = 1e-9


@dataclass(frozen=True)
class Candidate:
    manifest: Manifest
    scored: dict[str, Scored]


@dataclass(frozen=True)
class Blend:
    manifest: Manifest
    notes: TrainingNotes
    scored: dict[str, Scored]
    # The model whose profile, frozen networks and centres serve the ensemble too.
    base: str


def why_no_blend(candidates: list[Candidate]) -> str | None:
    """Says why these models cannot be blended. Returns None if they can."""
    if len(candidates) < 2:
        return "it needs two models that give probabilities"
    held = held_out(candidates[0].scored)
    if held is None or len(held.rows) < FEWEST_ROWS or len(np.unique(held.targets)) < 2:
        return "too few rows are held out to weigh the models on"
    return None


@on_one_thread()
def blend(candidates: list[Candidate], settings: TrainSettings) -> Blend:
    """Weighs the models, which `why_no_blend` must have allowed, and scores their blend.

    Its held-out scores come from weights and a decision that never saw the scored rows.
    """
    blocks = candidates[0].scored
    held_out_block = held_out_name(blocks)
    assert held_out_block is not None
    held_logits = _logits(candidates, held_out_block)
    targets = blocks[held_out_block].targets
    # A row whose class no fit has seen says nothing about the models, but would flatten the blend.
    has_seen_label = ~blocks[held_out_block].is_unseen_class[np.arange(len(targets)), targets]
    weights = fit_weights(held_logits[:, has_seen_label], targets[has_seen_label])

    base = _base(candidates, weights)
    blocks = base.scored
    held = blocks[held_out_block]
    logits = _weighted_sum(weights, held_logits)
    decision = decide(held, logits, probabilities=True, settings=settings)

    def logits_fitted_on(may_learn: Array) -> Array:
        is_used = may_learn & has_seen_label
        fold_weights = fit_weights(held_logits[:, is_used], targets[is_used])
        return _weighted_sum(fold_weights, held_logits)

    out_of_fold = cross_fitted(held, logits_fitted_on, probabilities=True, settings=settings)
    scored = {}
    for block, answers in blocks.items():
        if block in ("train", *ANCHOR_BLOCKS):
            scores = decision.scores(_weighted_sum(weights, _logits(candidates, block)))
            scored[block] = answers.decided(scores, decision)
        else:
            scored[block] = out_of_fold[np.isin(out_of_fold.rows, answers.rows)]

    decision, threshold = finalize_decision(decision, logits, held.targets, scored)
    manifest = _manifest(base.manifest, candidates, weights, decision)
    notes = TrainingNotes(
        weights={vote.model: vote.weight for vote in manifest.votes},
        advice=Advice(memorises=True),
        decision=decision,
        threshold=threshold,
    )
    return Blend(manifest=manifest, notes=notes, scored=scored, base=base.manifest.model)


def fit_weights(logits: Array, targets: Array) -> Array:
    """Returns each model's share of the blend, for logits shaped (models, rows, classes)."""
    models, rows, classes = logits.shape
    sample = enough_rows(rows, classes)
    logits = logits[:, sample]
    one_hot = np.eye(classes)[targets[sample]]  # (rows, classes)

    def loss_and_gradient(weights: Array) -> tuple[float, Array]:
        log_probabilities = log_softmax(_weighted_sum(weights, logits), axis=1)
        loss = PENALTY * weights @ weights - (log_probabilities * one_hot).sum()
        errors = np.exp(log_probabilities) - one_hot
        gradient = np.tensordot(logits, errors, axes=2) + 2 * PENALTY * weights
        return loss, gradient

    even_weights = np.full(models, 1 / models)
    optimum = minimize(loss_and_gradient, even_weights, jac=True, bounds=[(0, None)] * models)
    weights = optimum.x + TINY_WEIGHT
    # Among very many models every share may be small. The largest always stays.
    smallest_kept = min(SMALLEST_SHARE * weights.sum(), weights.max())
    weights[weights < smallest_kept] = 0
    return (weights / weights.sum()).round(3)


def _logits(candidates: list[Candidate], block: str) -> Array:
    """Returns the models' logits on a block, shaped (models, rows, classes)."""
    return np.array([evidence(candidate.scored[block].scores) for candidate in candidates])


def _weighted_sum(weights: Array, logits: Array) -> Array:
    """Sums logits over the models. Returns (rows, classes)."""
    return np.tensordot(weights, logits, axes=1)


def _base(candidates: list[Candidate], weights: Array) -> Candidate:
    """Returns the heaviest model. If any that counts needs a backbone, the base is one of those."""
    counted = [position for position in np.argsort(-weights, kind="stable") if weights[position]]
    members = [candidates[position] for position in counted]
    return next((member for member in members if member.manifest.backbone), members[0])


def _manifest(
    base: Manifest, candidates: list[Candidate], weights: Array, decision: Decision
) -> Manifest:
    votes = []
    requirements: set[str] = set()
    for position in np.argsort(-weights, kind="stable"):
        weight = float(weights[position])
        if weight == 0:
            continue
        member = candidates[position].manifest
        update = {"weight": weight, "temperature": member.decision.temperature}
        votes.append(member.votes[0].model_copy(update=update))
        requirements.update(member.requirements)
    return base.model_copy(
        update={
            "model": ENSEMBLE,
            "votes": votes,
            "decision": decision,
            "requirements": sorted(requirements),
        }
    )
