"""Training and running eole, which lives in an environment of its own, on a model like one of ours."""

import json
from pathlib import Path
from typing import Any

from benchmarks.measuring import Run, run
from hybridmt.corpora.lines import read_lines
from hybridmt.nmt.settings import Regime, Shape
from hybridmt.nmt.subwords import BACK_TRANSLATED, Subwords

PRECISIONS: dict[str, dict[str, Any]] = {
    "float32": {"compute_dtype": "fp32"},
    "mixed bfloat16": {"compute_dtype": "bf16", "use_amp": True},
    "pure bfloat16": {"compute_dtype": "bf16", "use_amp": False},
}


class Eole:
    """It is given text that is cut into our pieces already, and it neither validates nor saves on the way."""

    def __init__(self, program: Path, folder: Path, subwords: Subwords, source: Path, target: Path) -> None:
        self.program, self.folder, self.subwords = program, folder, subwords
        folder.mkdir()
        self.corpus = {"path_src": self._cut(source), "path_tgt": self._cut(target)}
        self.vocabulary = self._write("vocabulary", subwords.spellings[BACK_TRANSLATED:])

    def _write(self, name: str, lines: list[str]) -> str:
        (self.folder / name).write_text("".join(line + "\n" for line in lines), encoding="utf-8")
        return str(self.folder / name)

    def _cut(self, path: Path) -> str:
        rows = self.subwords.encode(read_lines(path))
        return self._write(path.name, [" ".join(self.subwords.pieces(row)) for row in rows])

    def _run(self, command: str, config: dict[str, Any]) -> Run:
        return run(self.program, command, "-config", self._write("config.yaml", [json.dumps(config)]))

    def train(self, shape: Shape, regime: Regime, precision: str) -> Run:
        steps = regime.steps or 0
        model = {
            "architecture": "transformer",
            "layers": shape.encoder_layers,
            "hidden_size": shape.width,
            "heads": shape.heads,
            "transformer_ff": shape.blueprint.encoder_inner_width,
            "embeddings": {"word_vec_size": shape.width, "position_encoding_type": "SinusoidalConcat"},
            "generator_bias": False,
            **dict.fromkeys(["share_embeddings", "share_decoder_embeddings"], True),
            **dict.fromkeys(["add_qkvbias", "add_final_linear_bias", "add_ffnbias"], True),
        }
        training = {
            "model_path": str(self.folder / "model"),
            "train_steps": steps,
            "save_checkpoint_steps": 0,
            "batch_type": "tokens",
            "batch_size": regime.batch_tokens,
            "normalization": "tokens",
            "bucket_size": sum(1 for _ in read_lines(Path(self.corpus["path_src"]))),
            "num_workers": 0,
            "optim": "adam",
            "adam_beta2": 0.98,
            "learning_rate": regime.learning_rate,
            "decay_method": "cosine",  # its nearest to ours: the same rise, and then a fall to zero
            "warmup_steps": max(steps // 10, 1),
            "max_grad_norm": 1,
            "label_smoothing": regime.label_smoothing,
            "dropout": [regime.dropout],
            "attention_dropout": [0],
            "param_init_method": "xavier_uniform",
            "log_attention_entropy": False,
            "self_attn_backend": "pytorch",
            **PRECISIONS[precision],
        }
        data = {"data": {"corpus": self.corpus}, "src_vocab": self.vocabulary, "share_vocab": True}
        return self._run("train", {"seed": regime.seed, "model": model, "training": training, **data})

    def translate_greedily(self, source: Path) -> list[str]:
        output = self.folder / "output"
        files = {"model_path": str(self.folder / "model"), "src": self._cut(source), "output": str(output)}
        search = {"beam_size": 1, "top_k": 1, "max_length": 100, "batch_type": "sents", "batch_size": 128}
        self._run("predict", files | search | {"compute_dtype": "fp32", "self_attn_backend": "pytorch"})
        return [self.subwords.decode(self.subwords.ids(line.split())) for line in read_lines(output)]
