"""The forward pass of DINOv2-small (Oquab et al. 2023), a vision transformer, as an ONNX graph."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from classline.dataset.schema import Array

# A patch's side in pixels, and the numbers in a token.
PATCH = 14
WIDTH = 384
HEADS = 6
BLOCKS = 12
# The class token and the mean patch token.
FEATURES = 2 * WIDTH
# The position embeddings are for this many patches a side, and are resized to the photo's.
TRAINED_GRID = 37
# Of red, green and blue, from 0 to 255.
IMAGENET_MEAN = (123.675, 116.28, 103.53)
IMAGENET_DEVIATION = (58.395, 57.12, 57.375)

# One photo at a time: that is as fast as a batch, and its features cannot depend on other photos.
START = """
<ir_version: 10, opset_import: ["": 20]>
dinov2 (uint8[{side}, {side}, 3] photo) => (
    float[{features}] features, float[{grid}, {grid}] attention
) {{
    bright = Cast <to = 1> (photo)
    centred = Sub(bright, mean)
    scaled = Div(centred, deviation)
    in_patches = Reshape(scaled, patch_shape)
    by_patch = Transpose <perm = [0, 2, 4, 1, 3]> (in_patches)
    flat = Flatten <axis = 2> (by_patch)
    patches = Gemm <transB = 1> (flat, patch_weight, patch_bias)
    resized = Resize <mode = "cubic"> (places, , , grid_size)
    channels_last = Transpose <perm = [0, 2, 3, 1]> (resized)
    in_line = Flatten <axis = 3> (channels_last)
    placed = Add(patches, in_line)
    x_0 = Concat <axis = 0> (class_token, placed)
"""
# `@` stands for the block's number.
BLOCK = """
    n@ = LayerNormalization <epsilon = 1e-6> (x@, norm1_weight@, norm1_bias@)
    q@ = Gemm <transB = 1> (n@, query_weight@, query_bias@)
    k@ = Gemm <transB = 1> (n@, key_weight@, key_bias@)
    v@ = Gemm <transB = 1> (n@, value_weight@, value_bias@)
    q_heads@ = Reshape(q@, head_shape)
    k_heads@ = Reshape(k@, head_shape)
    v_heads@ = Reshape(v@, head_shape)
    queries@ = Transpose <perm = [1, 0, 2]> (q_heads@)
    keys@ = Transpose <perm = [1, 2, 0]> (k_heads@)
    values@ = Transpose <perm = [1, 0, 2]> (v_heads@)
    products@ = MatMul(queries@, keys@)
    fits@ = Mul(products@, sharpness)
    shares@ = Softmax(fits@)
    mixed@ = MatMul(shares@, values@)
    by_token@ = Transpose <perm = [1, 0, 2]> (mixed@)
    joined@ = Flatten(by_token@)
    attended@ = Gemm <transB = 1> (joined@, dense_weight@, dense_bias@)
    first_step@ = Mul(attended@, layer_scale1_lambda1@)
    y@ = Add(x@, first_step@)
    m@ = LayerNormalization <epsilon = 1e-6> (y@, norm2_weight@, norm2_bias@)
    wide@ = Gemm <transB = 1> (m@, fc1_weight@, fc1_bias@)
    bent@ = Gelu(wide@)
    narrow@ = Gemm <transB = 1> (bent@, fc2_weight@, fc2_bias@)
    second_step@ = Mul(narrow@, layer_scale2_lambda1@)
    x{next} = Add(y@, second_step@)
"""
END = """
    tokens = LayerNormalization <epsilon = 1e-6> (x_12, layernorm_weight, layernorm_bias)
    summary = Gather(tokens, zero)
    parts = Slice(tokens, one, end)
    mean_part = ReduceMean <keepdims = 0> (parts, first_axis)
    features = Concat <axis = 0> (summary, mean_part)
    of_all_heads = ReduceMean <keepdims = 0> (shares_11, first_axis)
    of_summary = Gather(of_all_heads, zero)
    on_parts = Slice(of_summary, one, end)
    attention = Reshape(on_parts, grid_shape)
}
"""


def as_onnx(weights_file: Path, side: int) -> bytes:
    """Returns the network for square photos of this side.

    Its `features` are the class token and the mean patch token. Its `attention` is where the class
    token looked.
    """
    import onnx
    from safetensors.numpy import load_file

    grid = side // PATCH
    text = START.format(side=side, grid=grid, features=FEATURES)
    for block in range(BLOCKS):
        text += BLOCK.replace("@", f"_{block}").format(next=f"_{block + 1}")
    text += END
    model = onnx.parser.parse_model(text)

    weights = load_file(weights_file)
    constants = _fixed_constants(grid) | _embedding_weights(weights) | _layer_weights(weights)
    for name, value in constants.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(value), name))
    return model.SerializeToString(deterministic=True)


def _fixed_constants(grid: int) -> dict[str, ArrayLike]:
    return {
        "mean": np.array(IMAGENET_MEAN, np.float32),
        "deviation": np.array(IMAGENET_DEVIATION, np.float32),
        "sharpness": np.float32((WIDTH // HEADS) ** -0.5),
        "patch_shape": [grid, PATCH, grid, PATCH, 3],
        "head_shape": [-1, HEADS, WIDTH // HEADS],
        "grid_size": [1, WIDTH, grid, grid],
        "grid_shape": [grid, grid],
        "zero": 0,
        "one": [1],
        "end": [grid * grid + 1],
        "first_axis": [0],
    }


def _embedding_weights(weights: dict[str, Array]) -> dict[str, Array]:
    # (1 + patches, WIDTH), with the class token's first.
    positions = weights["embeddings.position_embeddings"][0]
    projection = "embeddings.patch_embeddings.projection"
    return {
        "patch_weight": weights[f"{projection}.weight"].reshape(WIDTH, -1),
        "patch_bias": weights[f"{projection}.bias"],
        "class_token": weights["embeddings.cls_token"][0] + positions[:1],
        "places": positions[1:].T.reshape(1, WIDTH, TRAINED_GRID, TRAINED_GRID),
    }


def _layer_weights(weights: dict[str, Array]) -> dict[str, Array]:
    """Renames the other weights for the graph: encoder.layer.3.mlp.fc1.bias is fc1_bias_3."""
    renamed = {}
    for name in sorted(weights):
        if name.startswith("embeddings"):
            continue
        *path, layer, kind = name.split(".")
        if path:
            block = path[2]
            renamed[f"{layer}_{kind}_{block}"] = weights[name]
        else:
            renamed[f"{layer}_{kind}"] = weights[name]
    return renamed
