"""The real Qwen3.6 and DeepSeek V4.1 architectures, tiny and with random weights."""

import importlib
import json

CONFIGS = {
    "qwen3_5": {
        "num_hidden_layers": 4,
        "intermediate_size": 64,
        "num_key_value_heads": 1,
        "linear_num_value_heads": 2,
        "linear_num_key_heads": 1,
        "linear_key_head_dim": 32,
        "linear_value_head_dim": 32,
    },
    "deepseek_v41": {
        "num_hidden_layers": 3,
        "q_lora_rank": 32,
        "qk_rope_head_dim": 16,
        "o_groups": 2,
        "o_lora_rank": 16,
        "moe_intermediate_size": 32,
        "n_routed_experts": 4,
        "num_experts_per_tok": 2,
        "sliding_window": 16,
        "compress_ratios": [0, 4, 4],
        "kv_source_layer_ids": [1],
        "index_source_layer_ids": [1],
        "index_n_heads": 2,
        "index_head_dim": 32,
        "hc_sinkhorn_iters": 2,
    },
    "llama": {"num_hidden_layers": 2, "intermediate_size": 64, "rms_norm_eps": 1e-6},
}

# The habits of Qwen3.6's template that matter to a driver: it thinks by default, drops the think
# blocks before the last user message, takes arguments as a mapping and allows one system message.
QWEN_TEMPLATE = r"""
{%- set seen = namespace(user=-1) %}
{%- for m in messages if m.role == 'system' and not m is sameas messages[0] %}
  {{- raise_exception('the system message must come first') }}
{%- endfor %}
{%- for m in messages %}{% if m.role == 'user' %}{% set seen.user = loop.index0 %}{% endif %}
{%- endfor %}
{%- if seen.user < 0 %}{{ raise_exception('no user message') }}{% endif %}
{%- if tools %}{{ '<|im_start|>tools\n' ~ tools | tojson ~ '<|im_end|>\n' }}{% endif %}
{%- for m in messages %}
  {{- '<|im_start|>' ~ m.role ~ '\n' }}
  {%- if m.role == 'assistant' and (preserve_thinking or loop.index0 > seen.user) %}
    {{- '<think>\n\n</think>\n\n' }}
  {%- endif %}
  {{- m.content }}
  {%- for call in m.tool_calls or [] %}
    {{- '<tool_call>\n<function=' ~ call.function.name ~ '>\n' }}
    {%- for key, value in call.function.arguments | items %}
      {{- '<parameter=' ~ key ~ '>\n' ~ value ~ '\n</parameter>\n' }}
    {%- endfor %}
    {{- '</function>\n</tool_call>' }}
  {%- endfor %}
  {{- '<|im_end|>\n' }}
{%- endfor %}
{%- if add_generation_prompt %}
  {{- '<|im_start|>assistant\n<think>\n' }}
  {%- if enable_thinking is false %}{{ '\n</think>\n\n' }}{% endif %}
{%- endif %}
"""

_QWEN_TOKENS = ["<|im_end|>", "<|im_start|>", "<tool_call>", "</tool_call>"]
_DEEPSEEK_TOKENS = [
    "<｜end▁of▁sentence｜>",
    "<｜begin▁of▁sentence｜>",
    "<｜User｜>",
    "<｜Assistant｜>",
]


def build(folder, model_type, *, context=32768):
    """Write a model that mlx-lm can load. Its tokenizer has one token a byte."""
    import mlx.core as mx
    from mlx.utils import tree_flatten

    folder.mkdir(parents=True, exist_ok=True)
    config = {
        "model_type": model_type,
        "vocab_size": _write_tokenizer(folder, deepseek=model_type == "deepseek_v41"),
        "hidden_size": 64,
        "num_attention_heads": 2,
        "head_dim": 32,
        "max_position_embeddings": context,
        **CONFIGS[model_type],
    }
    (folder / "config.json").write_text(json.dumps(config))

    mx.random.seed(0)
    architecture = importlib.import_module(f"mlx_lm.models.{model_type}")
    model = architecture.Model(architecture.ModelArgs.from_dict(config))
    weights = dict(tree_flatten(model.parameters()))
    mx.save_safetensors(str(folder / "model.safetensors"), weights)
    return folder


def _write_tokenizer(folder, *, deepseek):
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers

    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({byte: i for i, byte in enumerate(alphabet)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    control = _DEEPSEEK_TOKENS if deepseek else _QWEN_TOKENS
    tokenizer.add_tokens([*control, "<think>", "</think>"])
    tokenizer.save(str(folder / "tokenizer.json"))

    # mlx-lm ships DeepSeek's own template.
    template = (
        {"chat_template_type": "deepseek_v32"} if deepseek else {"chat_template": QWEN_TEMPLATE}
    )
    config = {"tokenizer_class": "PreTrainedTokenizerFast", "eos_token": control[0], **template}
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    return tokenizer.get_vocab_size()
