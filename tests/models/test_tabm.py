import numpy as np
import pytest

from classline.models import mlp
from classline.models.neural.runtime import start_keras
from tests import samples

TABLE = samples.training_data(*samples.loans(900))


@pytest.mark.parametrize(
    ("data", "settings", "architecture"),
    [
        (TABLE, {}, "tabm"),
        (TABLE, {"epochs": 20, "dropout": 0.2}, "tabm"),
        (TABLE, {"units": [32]}, "plain"),
        (TABLE, {"units": [32], "architecture": "tabm"}, "tabm"),
        (samples.training_data(*samples.digits(50)), {}, "plain"),
        (samples.training_data(*samples.messages(50)), {}, "plain"),
    ],
)
def test_a_table_gets_tabm_unless_its_units_are_set(data, settings, architecture):
    assert mlp.Settings(**settings).for_data(data.size).architecture == architecture


@pytest.mark.slow
def test_it_stops_early_unless_its_epochs_are_set():
    notes = samples.fitted("mlp", TABLE).notes
    losses = [epoch["val_loss"] for epoch in notes.curve]
    assert notes.settings["epochs"] == np.argmin(losses) + 1 < len(losses)

    longer = samples.fitted("mlp", TABLE, epochs=len(losses) + 3).notes
    assert len(longer.curve) == longer.settings["epochs"] == len(losses) + 3
    assert longer.curve[: len(losses)] == notes.curve


@pytest.mark.slow
def test_the_curve_and_both_saved_files_are_of_one_network(tmp_path):
    trained = samples.fitted("mlp", TABLE, {"calibrate": False}, epochs=4, batch_norm=True)
    held = trained.scored["validation"]
    loss = -np.log(held.scores[np.arange(len(held.rows)), held.targets]).mean()
    assert loss == pytest.approx(trained.notes.curve[-1]["val_loss"], rel=1e-4)

    trained.model.save(tmp_path)
    network = start_keras().saving.load_model(tmp_path / "mlp-1/network.keras")
    inputs = trained.model.members[0][0].features.transform(TABLE.examples.inputs.iloc[held.rows])
    np.testing.assert_allclose(np.exp(network.predict_on_batch(inputs)), held.scores, atol=1e-5)


@pytest.mark.slow
def test_without_validation_rows_it_takes_its_usual_epochs():
    data = samples.training_data(*samples.loans(2000), validation_every=0)
    assert len(samples.fitted("mlp", data).notes.curve) == mlp.TABM_USUAL_EPOCHS
