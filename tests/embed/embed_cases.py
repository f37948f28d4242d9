"""The models and texts of reference.json. Running this file writes it again, with PyTorch."""

import json
import tempfile
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, pre_tokenizers, processors

REFERENCE = Path(__file__).with_name("reference.json")
KEPT = slice(None, None, 16)  # the components of a real model's vector that the file keeps

# name: (query prefix, passage prefix, longest input), from each model's card
REAL_MODELS = {
    "sentence-transformers/all-MiniLM-L6-v2": ("", "", 256),
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": ("", "", 128),
    "intfloat/e5-small-v2": ("query: ", "passage: ", 512),
}
QUERY = "which queue?"
PASSAGES = ["Move the queue to Postgres", "キューを移行する, déjà vu", "ERR_4012 in io.py; " * 100]

_SIZES = {"vocab_size": 16, "max_position_embeddings": 162, "pad_token_id": 1}
_BERT = _SIZES | {
    "hidden_size": 16,
    "intermediate_size": 24,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "layer_norm_eps": 1e-5,
}
TINY_FAMILIES = {
    "bert": _BERT,
    "roberta": _BERT,
    "xlm-roberta": _BERT,
    "mpnet": _BERT,
    "distilbert": _SIZES | {"dim": 16, "hidden_dim": 24, "n_layers": 2, "n_heads": 2},
}
TINY_TEXTS = ["a b", "c a d b e f", "a b c d e f g " * 21]


def write_tiny_model(folder, family, shapes):
    """A sentence model with seeded random weights of the given shapes."""
    folder.mkdir(parents=True)
    random = np.random.RandomState(0)
    tensors = {
        name: random.normal(0, 0.5, [int(size) for size in shape.split("x")]).astype(np.float32)
        for name, shape in shapes.items()
    }
    save_file(tensors, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(TINY_FAMILIES[family] | {"model_type": family}))
    (folder / "sentence_bert_config.json").write_text('{"max_seq_length": 160}')
    vocabulary = {word: n for n, word in enumerate(["<s>", "<pad>", "?", *"abcdefg"])}
    tokenizer = Tokenizer(models.WordLevel(vocabulary, unk_token="?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 0)])
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder


def _unit(vector):
    return [round(x, 6) for x in (vector / vector.norm()).tolist()]


def _real_reference(name):
    from transformers import AutoModel, AutoTokenizer

    query_prefix, passage_prefix, longest = REAL_MODELS[name]
    tokenizer, model = AutoTokenizer.from_pretrained(name), AutoModel.from_pretrained(name)
    texts = [query_prefix + QUERY, *(passage_prefix + text for text in PASSAGES)]
    inputs = [tokenizer(t, truncation=True, max_length=longest, return_tensors="pt") for t in texts]
    return [_unit(model(**tokens).last_hidden_state[0].mean(0))[KEPT] for tokens in inputs]


def _tiny_reference(family):
    import torch
    from safetensors.torch import load_file
    from transformers import AutoConfig, AutoModel

    model = AutoModel.from_config(AutoConfig.for_model(family, **TINY_FAMILIES[family])).eval()
    shapes = {name: "x".join(map(str, value.shape)) for name, value in model.state_dict().items()}
    with tempfile.TemporaryDirectory() as scratch:
        folder = write_tiny_model(Path(scratch, family), family, shapes)
        model.load_state_dict(load_file(folder / "model.safetensors"))
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    states = [model(torch.tensor([tokenizer.encode(text).ids]))[0][0] for text in TINY_TEXTS]
    return {
        "shapes": shapes,
        "mean": [_unit(state.mean(0)) for state in states],
        "cls": [_unit(state[0]) for state in states],
    }


if __name__ == "__main__":
    reference = {name: _real_reference(name) for name in REAL_MODELS}
    reference |= {family: _tiny_reference(family) for family in TINY_FAMILIES}
    lines = ",\n".join(f"{json.dumps(k)}: {json.dumps(v)}" for k, v in reference.items())
    REFERENCE.write_text(f"{{\n{lines}\n}}\n")
