import json
import sys

from tests.project import ROOT, Project

SCRIPT = """
import json, os
from classline.models.neural.runtime import start_keras

keras = start_keras()
layer = keras.layers.Conv2D(4, 3)
shape = layer.compute_output_shape((1, 8, 8, 1))
print(json.dumps([shape, layer.dtype, keras.config.epsilon(), dict(os.environ)]))
"""


def test_a_users_keras_settings_change_no_network_and_their_flags_keep_determinism(tmp_path):
    own = {"image_data_format": "channels_first", "floatx": "float16", "epsilon": 0.1}
    (tmp_path / "keras.json").write_text(json.dumps(own))
    user = Project(tmp_path)
    user.environment |= {"KERAS_HOME": str(tmp_path), "XLA_FLAGS": "--xla_dump_hlo_as_text"}
    *layer, environment = json.loads(user.run(sys.executable, "-c", SCRIPT, cwd=ROOT).stdout)
    assert layer == [[1, 6, 6, 4], "float32", 1e-7]
    assert environment["XLA_FLAGS"] == "--xla_gpu_deterministic_ops=true --xla_dump_hlo_as_text"
    assert environment["KERAS_HOME"] == str(tmp_path)
