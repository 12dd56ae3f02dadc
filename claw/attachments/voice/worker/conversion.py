"""Converting Whisper from the form that OpenAI publishes to CTranslate2's, with 8-bit weights.

CTranslate2's own converter loads the model with PyTorch and Transformers, which take gigabytes to install.
All that the job needs is to put each array in its place in CTranslate2's description of the model.
"""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy
from ctranslate2.specs import WhisperSpec
from safetensors import safe_open
from tokenizers import Tokenizer

from claw.attachments.voice.models import PUBLISHED_WEIGHTS, TOKENIZER

TIMESTAMP_STEP = 0.02  # seconds

Spec = Any  # one part of CTranslate2's description, whose attributes take the arrays


def convert(source: Path, target: Path) -> None:
    """Write the model in the folder `source` into the empty folder `target`."""
    config = json.loads((source / "config.json").read_bytes())
    generation = json.loads((source / "generation_config.json").read_bytes())
    spec = WhisperSpec(
        config["encoder_layers"],
        config["encoder_attention_heads"],
        config["decoder_layers"],
        config["decoder_attention_heads"],
    )
    with safe_open(source / PUBLISHED_WEIGHTS, framework="numpy") as file:
        _Weights(file).fill(spec)
    spec.register_vocabulary(_vocabulary(source, config))
    spec.config.suppress_ids = generation.get("suppress_tokens") or []
    spec.config.suppress_ids_begin = generation.get("begin_suppress_tokens") or []
    spec.config.lang_ids = sorted(generation.get("lang_to_id", {}).values())
    spec.config.alignment_heads = generation.get("alignment_heads", [])
    spec.validate()
    spec.optimize(quantization="int8")
    spec.save(str(target))
    shutil.copyfile(source / TOKENIZER, target / TOKENIZER)
    (target / "preprocessor_config.json").write_text(json.dumps({"feature_size": config["num_mel_bins"]}))


def _vocabulary(source: Path, config: Mapping[str, Any]) -> list[str]:
    """The tokens in the order of their ids. Older tokenizers leave out the timestamps, which come last."""
    ids = Tokenizer.from_file(str(source / TOKENIZER)).get_vocab()
    tokens = sorted(ids, key=ids.get)[: config["vocab_size"]]
    missing = config["vocab_size"] - len(tokens)
    return tokens + [f"<|{step * TIMESTAMP_STEP:.2f}|>" for step in range(missing)]


class _Weights:
    """The arrays of an open safetensors file, which have the names that Transformers gives them."""

    def __init__(self, file: Any) -> None:
        self._file = file
        self._names = set(file.keys())

    def fill(self, spec: Spec) -> None:
        self._linear(spec.encoder.conv1, "encoder.conv1")
        self._linear(spec.encoder.conv2, "encoder.conv2")
        self._stack(spec.encoder, "encoder")
        self._stack(spec.decoder, "decoder")
        spec.decoder.embeddings.weight = self._array("decoder.embed_tokens.weight")
        spec.decoder.projection.weight = self._array("decoder.embed_tokens.weight")  # Whisper ties the two

    def _stack(self, spec: Spec, name: str) -> None:
        spec.position_encodings.encodings = self._array(f"{name}.embed_positions.weight")
        self._norm(spec.layer_norm, f"{name}.layer_norm")
        for number, layer in enumerate(spec.layer):
            at = f"{name}.layers.{number}"
            self._attention(layer.self_attention, f"{at}.self_attn", groups=("q k v", "out"))
            if name == "decoder":
                self._attention(layer.attention, f"{at}.encoder_attn", groups=("q", "k v", "out"))
            self._norm(layer.ffn.layer_norm, f"{at}.final_layer_norm")
            self._linear(layer.ffn.linear_0, f"{at}.fc1")
            self._linear(layer.ffn.linear_1, f"{at}.fc2")

    def _attention(self, spec: Spec, name: str, groups: tuple[str, ...]) -> None:
        """CTranslate2 joins the projections that take the same input. Each of `groups` names some."""
        self._norm(spec.layer_norm, f"{name}_layer_norm")
        for linear, group in zip(spec.linear, groups, strict=True):
            self._linear(linear, *(f"{name}.{part}_proj" for part in group.split()))

    def _linear(self, spec: Spec, *names: str) -> None:
        weights = [self._array(f"{name}.weight") for name in names]
        biases = [self._bias(name, len(weight)) for name, weight in zip(names, weights, strict=True)]
        spec.weight, spec.bias = numpy.concatenate(weights), numpy.concatenate(biases)

    def _bias(self, name: str, size: int) -> numpy.ndarray:
        if f"model.{name}.bias" in self._names:
            return self._array(f"{name}.bias")
        return numpy.zeros(size, numpy.float32)  # the projection of the keys has none

    def _norm(self, spec: Spec, name: str) -> None:
        spec.gamma, spec.beta = self._array(f"{name}.weight"), self._array(f"{name}.bias")

    def _array(self, name: str) -> numpy.ndarray:
        return self._file.get_tensor(f"model.{name}").astype(numpy.float32, copy=False)
