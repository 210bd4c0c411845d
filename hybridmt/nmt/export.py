"""Exporting a Transformer to CTranslate2, with 8-bit weights."""

from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs import TransformerSpec
from torch import nn

from hybridmt.nmt.batches import Examples
from hybridmt.nmt.exported import exported_losses
from hybridmt.nmt.models.transformer import Transformer
from hybridmt.nmt.scoring import token_losses
from hybridmt.nmt.subwords import Subwords
from hybridmt.runtime.processes import process_map

_MOST_MEAN_DIFFERENCE = 0.1  # in nats a token; rounding to 8 bits makes about a fifth of this


def export(network: Transformer, subwords: Subwords, folder: Path) -> None:
    shape = network.shape
    spec = TransformerSpec.from_config((shape.encoder_layers, shape.decoder_layers), shape.heads)
    embedding = _array(network.embedding.weight)
    spec.encoder.embeddings[0].weight = spec.decoder.embeddings.weight = spec.decoder.projection.weight = (
        embedding
    )
    for side, layers, norm in (
        (spec.encoder, network.encoder, network.encoder_norm),
        (spec.decoder, network.decoder, network.decoder_norm),
    ):
        side.position_encodings.encodings = _array(network.positions)
        _set_norm(side.layer_norm, norm)
        for layer_spec, layer in zip(side.layer, layers, strict=True):
            _set_layer(layer_spec, layer)
    spec.register_source_vocabulary(subwords.spellings)
    spec.register_target_vocabulary(subwords.spellings)
    spec.config.layer_norm_epsilon = network.encoder_norm.eps
    spec.validate()
    spec.optimize(quantization="int8")
    folder.mkdir(parents=True)
    spec.save(str(folder))


def _array(tensor: Any) -> np.ndarray:
    return tensor.detach().cpu().numpy().copy()


def _set_norm(spec: Any, norm: nn.LayerNorm) -> None:
    spec.gamma, spec.beta = _array(norm.weight), _array(norm.bias)


def _set_layer(spec: Any, layer: Any) -> None:
    blocks = [
        (spec.self_attention, spec.self_attention.linear, layer.attention),
        (spec.ffn, [spec.ffn.linear_0, spec.ffn.linear_1], layer.feed_forward),
    ]
    if hasattr(layer, "cross_attention"):
        blocks.append((spec.attention, spec.attention.linear, layer.cross_attention))
    for block_spec, linear_specs, block in blocks:
        norm, *linears = (
            block.children()
        )  # each block declares its norm, then its maps in CTranslate2's order
        _set_norm(block_spec.layer_norm, norm)
        for linear_spec, linear in zip(linear_specs, linears, strict=True):
            linear_spec.weight, linear_spec.bias = _array(linear.weight), _array(linear.bias)


def agrees_with(network: Transformer, subwords: Subwords, folder: Path, examples: Examples) -> bool:
    """Whether the export in `folder` gives these pairs the network's probabilities, but for rounding."""
    # In another process, since CTranslate2's OpenMP and torch's cannot both run in one on macOS.
    (theirs,) = process_map(exported_losses, [(folder, subwords.model, *examples)], processes=1)
    return bool(np.abs(token_losses(network, examples) - theirs).mean() < _MOST_MEAN_DIFFERENCE)
