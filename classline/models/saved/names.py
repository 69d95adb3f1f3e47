"""The names in a model's folder."""

MANIFEST = "model.json"
BACKBONE = "backbone.onnx"
ENCODER = "encoder.onnx"
# The frozen networks are large, and the same in many models.
FROZEN = (BACKBONE, ENCODER)
# In place of each, a model in MLflow has a file that says where MLflow keeps it.
ADDRESS_OF = {BACKBONE: "backbone.txt", ENCODER: "encoder.txt"}
# With `evaluate.target_accuracy`: where the training data's embeddings lie.
CENTRES = "centres.npz"
# In a split by time: the best model, once it has learned from every row.
FINAL = "final"
# In the folder of a champion that is final: the fit that was scored, which stands in for it.
SCORED_FIT = "scored_fit"
# The model that blends the others.
ENSEMBLE = "ensemble"
# In a member's folder, if `subsample` thinned the classes by different shares.
SHIFTS = "shifts.npy"
