"""Checking a stored CTranslate2 export against the network's shape, since CTranslate2 trusts its files."""

import json
import math
import struct
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from hybridmt.nmt.settings import Shape
from hybridmt.nmt.subwords import END, START, UNKNOWN
from hybridmt.runtime.errors import UserError

_VERSION, _SPECIFICATION, _FIRST_REVISION = 6, "TransformerSpec", 7
_FLOAT, _INT8, _CODES = 0, 1, "fbhiee"  # the types' numbers, and by number their codes for `struct`
_POSITIONS = 1024

# The settings that choose code or serve as indices, with the values that an export of ours can have.
_SWITCHES: dict[str, list[int]] = {
    "activation": [0, 1, 2, 3],
    "alibi": [0],
    "alignment_heads": [1],
    "alignment_layer": [-1],
    "embeddings_merge": [0],
    "multi_query_attention": [0],
    "start_from_zero_embedding": [0],
}


class _Variable(NamedTuple):
    shape: tuple[int, ...]
    dtype: int
    value: float | None  # of a scalar


def check_export(folder: Path, shape: Shape, spellings: list[str]) -> None:
    """Reads the names and shapes of the weights, and not the weights."""
    path = folder / "model.bin"
    try:
        with path.open("rb") as file:
            variables = _read_variables(file)
        fits = variables is None or _fits(variables, shape, len(spellings))
        if fits:
            path = folder / "shared_vocabulary.json"
            fits = json.loads(path.read_bytes()) == spellings
        if fits:
            path = folder / "config.json"
            fits = _settings(shape, spellings).items() <= dict(json.loads(path.read_bytes())).items()
    except (FileNotFoundError, struct.error, ValueError, LookupError, TypeError):
        fits = False
    if not fits:
        raise UserError(f"{path} is damaged, or is another model's. Copy or build the system again.")


def _settings(shape: Shape, spellings: list[str]) -> dict[str, Any]:
    return {
        "add_source_bos": False,
        "add_source_eos": False,
        "decoder_start_token": spellings[END if shape.blueprint.end_before_start else START],
        "eos_token": spellings[END],
        "unk_token": spellings[UNKNOWN],
        "layer_norm_epsilon": shape.blueprint.norm_epsilon,
    }


def _read_variables(file: BinaryIO) -> dict[str, _Variable] | None:
    """None for a later format, which CTranslate2 either knows or refuses."""

    def number(code: str) -> Any:
        return struct.unpack(f"<{code}", file.read(struct.calcsize(f"<{code}")))[0]

    def text() -> str:
        content = file.read(number("H"))
        if not content.endswith(b"\0"):
            raise ValueError("A name has no end.")
        return content[:-1].decode()

    if (version := number("I")) > _VERSION:
        return None
    if version < _VERSION or text() != _SPECIFICATION or number("I") < _FIRST_REVISION:
        raise ValueError("It is another kind of model.")
    variables = {}
    for _ in range(number("I")):
        name, shape = text(), tuple(number("I") for _ in range(number("B")))
        dtype, size = number("B"), number("I")
        if name in variables or size != math.prod(shape) * struct.calcsize(f"<{_CODES[dtype]}"):
            raise ValueError("A variable has the wrong size.")
        variables[name] = _Variable(shape, dtype, None if shape else number(_CODES[dtype]))
        file.seek(size if shape else 0, 1)
    for _ in range(number("I")):
        alias, name = text(), text()
        variables.setdefault(alias, variables[name])
        if f"{name}_scale" in variables:
            variables.setdefault(f"{alias}_scale", variables[f"{name}_scale"])
    return variables


def _fits(variables: dict[str, _Variable], shape: Shape, pieces: int) -> bool:
    blueprint, wanted = shape.blueprint, _tensor_shapes(shape, pieces)
    for name in list(wanted):
        if name.endswith("/weight") and variables[name].dtype == _INT8:
            wanted[f"{name}_scale"] = wanted[name][:1]
    if "decoder/projection/bias" in variables:
        wanted["decoder/projection/bias"] = (pieces,)
    switches: dict[str, list[Any]] = _SWITCHES | {
        "num_heads": [blueprint.heads],
        "pre_norm": [blueprint.norm_first],
        "relative_attention_max_distance": [blueprint.most_distance],
    }
    return (
        {name: variable.shape for name, variable in variables.items() if variable.shape} == wanted
        and all(variables[name].dtype == _FLOAT or f"{name}_scale" in wanted for name in wanted)
        and {"encoder/num_heads", "decoder/num_heads"} <= variables.keys()
        and all(
            value in switches.get(name.rpartition("/")[2], [value]) and math.isfinite(value)
            for name, (_, _, value) in variables.items()
            if value is not None
        )
    )


def _tensor_shapes(shape: Shape, pieces: int) -> dict[str, tuple[int, ...]]:
    blueprint, width = shape.blueprint, shape.width
    heads = blueprint.heads * blueprint.head_width
    embeddings = "encoder/embeddings_0", "decoder/embeddings", "decoder/projection"
    shapes: dict[str, tuple[int, ...]] = {f"{name}/weight": (pieces, width) for name in embeddings}

    def add_block(block: str, **linears: tuple[int, int]) -> None:
        shapes[f"{block}/layer_norm/gamma"] = (width,)
        shapes.update({f"{block}/{name}/weight": size for name, size in linears.items()})
        if blueprint.biased:
            shapes[f"{block}/layer_norm/beta"] = (width,)
            shapes.update({f"{block}/{name}/bias": size[:1] for name, size in linears.items()})

    for side, layers, inner in (
        ("encoder", shape.encoder_layers, blueprint.encoder_inner_width),
        ("decoder", shape.decoder_layers, blueprint.decoder_inner_width),
    ):
        if blueprint.norm_first:
            add_block(side)
        if blueprint.positions != "relative":
            shapes[f"{side}/position_encodings/encodings"] = (_POSITIONS, width)
        for layer in (f"{side}/layer_{number}" for number in range(layers)):
            gate = {"linear_0_noact": (inner, width)} if blueprint.gated else {}
            add_block(f"{layer}/ffn", linear_0=(inner, width), linear_1=(width, inner), **gate)
            add_block(f"{layer}/self_attention", linear_0=(3 * heads, width), linear_1=(width, heads))
            if side == "decoder":
                queries, keys_and_values, output = (heads, width), (2 * heads, width), (width, heads)
                add_block(f"{layer}/attention", linear_0=queries, linear_1=keys_and_values, linear_2=output)
            if blueprint.positions == "relative":
                buckets = blueprint.distance_buckets, blueprint.heads
                shapes[f"{layer}/self_attention/relative_attention_bias"] = buckets
    return shapes
