"""The forward pass of a small BERT (Devlin et al. 2019) as an ONNX graph, with 8-bit weights."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from classline.dataset.schema import Array

# The numbers in a token.
WIDTH = 384
HEADS = 12
BLOCKS = 12
MOST_TOKENS = 128
LARGEST_IN_TABLE = 127
# With one more bit, two products could overflow on a processor that sums them in 16 bits.
LARGEST_IN_MATRIX = 63
# The graph's metadata holds the tokenizer, and what goes before each text.
TOKENIZER = "tokenizer"
PREFIX = "prefix"

# One text at a time: in a batch, its numbers would be rounded to a scale that other texts share.
START = """
<ir_version: 10, opset_import: ["": 20, "com.microsoft": 1]>
bert (int64[length] tokens) => (float[384] features) {
    codes = Gather(word_table, tokens)
    steps = Gather(word_steps, tokens)
    unscaled = Cast <to = 1> (codes)
    words = Mul(unscaled, steps)
    count = Shape(tokens)
    places = Slice(position_table, zero, count)
    placed = Add(words, places)
    x_0 = LayerNormalization <epsilon = 1e-12> (placed, first_norm_weight, first_norm_bias)
"""
# `@` stands for the block's number. `Dense` rounds its input to 8 bits as it goes.
BLOCK = """
    all@ = Dense(x@, all_codes@, all_steps@, , all_bias@)
    in_heads@ = Reshape(all@, head_shape)
    by_head@ = Transpose <perm = [1, 0, 2]> (in_heads@)
    queries@, keys@, values@ = Split <num_outputs = 3> (by_head@)
    fits@ = com.microsoft.FusedMatMul <transB = 1, alpha = 0.17677669> (queries@, keys@)
    shares@ = Softmax(fits@)
    mixed@ = MatMul(shares@, values@)
    by_token@ = Transpose <perm = [1, 0, 2]> (mixed@)
    joined@ = Flatten(by_token@)
    attended@ = Dense(joined@, mixing_codes@, mixing_steps@, , mixing_bias@)
    first_sum@ = Add(x@, attended@)
    y@ = LayerNormalization <epsilon = 1e-12> (first_sum@, norm1_weight@, norm1_bias@)
    wide@ = Dense(y@, widening_codes@, widening_steps@, , widening_bias@)
    bent@ = Gelu(wide@)
    narrow@ = Dense(bent@, narrowing_codes@, narrowing_steps@, , narrowing_bias@)
    second_sum@ = Add(y@, narrow@)
    x{next} = LayerNormalization <epsilon = 1e-12> (second_sum@, norm2_weight@, norm2_bias@)
""".replace("Dense(", "com.microsoft.DynamicQuantizeMatMul(")
END = """
    mean_token = ReduceMean <keepdims = 0> (x_12, zero)
    mean_length = ReduceL2(mean_token)
    features = Div(mean_token, mean_length)
}
"""
# The graph's names for a block's layers, with the weights file's. `all` is three side by side.
DENSE_LAYERS = {
    "all": ["attention.self.query", "attention.self.key", "attention.self.value"],
    "mixing": ["attention.output.dense"],
    "widening": ["intermediate.dense"],
    "narrowing": ["output.dense"],
}
NORMS = {"norm1": "attention.output.LayerNorm", "norm2": "output.LayerNorm"}


def as_onnx(weights_file: Path, tokenizer_file: Path, prefix: str) -> bytes:
    """Returns the network with its tokenizer. Its `features` are the mean token, of length 1."""
    import onnx
    from safetensors.numpy import load_file

    text = START
    for block in range(BLOCKS):
        text += BLOCK.replace("@", f"_{block}").format(next=f"_{block + 1}")
    text += END
    model = onnx.parser.parse_model(text)

    weights = load_file(weights_file)
    constants = _embedding_weights(weights)
    for block in range(BLOCKS):
        for name, value in _block_weights(weights, f"encoder.layer.{block}").items():
            constants[f"{name}_{block}"] = value
    constants["zero"] = [0]
    constants["head_shape"] = [-1, 3 * HEADS, WIDTH // HEADS]
    for name, constant in constants.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(constant), name))
    tokenizer = tokenizer_file.read_text("utf-8")
    onnx.helper.set_model_props(model, {TOKENIZER: tokenizer, PREFIX: prefix})
    return model.SerializeToString(deterministic=True)


def _embedding_weights(weights: dict[str, Array]) -> dict[str, ArrayLike]:
    codes, steps = _rounded(weights["embeddings.word_embeddings.weight"], LARGEST_IN_TABLE)
    positions = weights["embeddings.position_embeddings.weight"][:MOST_TOKENS]
    first_sentence = weights["embeddings.token_type_embeddings.weight"][0]
    return {
        "word_table": codes,
        "word_steps": steps[:, None],
        "position_table": positions + first_sentence,
        "first_norm_weight": weights["embeddings.LayerNorm.weight"],
        "first_norm_bias": weights["embeddings.LayerNorm.bias"],
    }


def _block_weights(weights: dict[str, Array], block: str) -> dict[str, Array]:
    found = {}
    for name, layers in DENSE_LAYERS.items():
        matrix = np.concatenate([weights[f"{block}.{layer}.weight"] for layer in layers])
        codes, steps = _rounded(matrix, LARGEST_IN_MATRIX)
        found[f"{name}_codes"] = codes.T  # (inputs, outputs)
        found[f"{name}_steps"] = steps
        found[f"{name}_bias"] = np.concatenate([weights[f"{block}.{one}.bias"] for one in layers])
    for name, layer in NORMS.items():
        found[f"{name}_weight"] = weights[f"{block}.{layer}.weight"]
        found[f"{name}_bias"] = weights[f"{block}.{layer}.bias"]
    return found


def _rounded(matrix: Array, largest: int) -> tuple[Array, Array]:
    """Returns whole numbers up to `largest`, and for each row the step that 1 stands for."""
    extremes = np.maximum(matrix.max(axis=1), -matrix.min(axis=1))
    steps = np.where(extremes > 0, extremes, 1) / np.float32(largest)
    in_steps = matrix / steps[:, None]
    return np.rint(in_steps, out=in_steps).astype(np.int8), steps
