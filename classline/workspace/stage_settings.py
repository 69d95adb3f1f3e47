"""The settings that each stage gets in data/settings/. A stage reruns only when its own change."""

from classline.config.assessment import TWO_CLASS_METRICS
from classline.config.pretrained import Backbone
from classline.config.resolve import Params, Resolved
from classline.config.source import Source
from classline.models.saved.names import ENSEMBLE
from classline.workspace.by_setting import columns_named
from classline.workspace.snapshots import with_snapshot


def stage_settings(resolved: Resolved) -> dict[str, object]:
    """Returns the content of each file in data/settings/, by its name without `.json`."""
    params = resolved.params
    dataset = resolved.dataset
    source = with_snapshot(params.dataset, dataset.source)
    backbone_models = _models_on_backbone(params, source)
    backbone = None
    if backbone_models:
        backbone = source.backbone or Backbone()
    models = list(dict.fromkeys([*params.models, ENSEMBLE]))
    ranking = {"models": models, "metric": params.evaluate.metric}
    return {
        "download": {
            "name": params.dataset,
            "source": source.model_copy(update={"backbone": None, "encoder": None}),
        },
        "split": params.split,
        "subsample": {
            "subsample": params.subsample,
            "seed": params.split.seed,
            "has_encoder": source.encoder is not None,
        },
        "encode": {
            "positive_class": params.encode.positive_class,
            "class_names": dataset.class_names,
            "need_two_classes": _settings_that_need_two_classes(params),
            "aim": params.evaluate.aim_without_costs,
            "costs": params.evaluate.costs,
        },
        "features": {
            "backbone": backbone,
            "source": source if backbone else None,
            "encoder": source.encoder,
        },
        **_train_settings(params, backbone_models),
        "champion": {"champion": dataset.champion, "source": source if dataset.champion else None},
        "final": ranking | {"dataset": params.dataset},
        "report": {
            **ranking,
            "credit": dataset.credit,
            "overrides": resolved.overrides,
            "by": columns_named(params.evaluate.by, source),
        },
        "track": {
            "share_rows": params.share_rows or source.is_public,
            "champion": dataset.champion,
        },
    }


def _models_on_backbone(params: Params, source: Source) -> list[str]:
    has_backbone = source.backbone is not None
    return [name for name in params.models if getattr(params, name).uses_backbone(has_backbone)]


def _settings_that_need_two_classes(params: Params) -> list[str]:
    if params.evaluate.metric in TWO_CLASS_METRICS:
        return ["evaluate.metric", *params.evaluate.for_two_classes]
    return params.evaluate.for_two_classes


def _train_settings(params: Params, backbone_models: list[str]) -> dict[str, object]:
    shared = {
        "seed": params.seed,
        "fold_seed": params.split.seed,
        "hold_out": params.evaluate.for_holding_out,
    }
    by_model = {name: getattr(params, name) for name in params.models}
    by_model[ENSEMBLE] = {"models": params.models, "wanted": params.ensemble}
    return {
        f"train/{name}": {"model": settings, "shared": shared, "backbone": name in backbone_models}
        for name, settings in by_model.items()
    }
