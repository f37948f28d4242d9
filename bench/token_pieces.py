"""Writes csrc/text/token_pieces.inc, the pieces of text that the token estimate counts as one.

They are the commonest ASCII tokens of SmolLM2's vocabulary (Hugging Face, Apache-2.0). That
vocabulary is a third of the size of Qwen's or DeepSeek's, so they need no more tokens than it does.
"""

import json
import re
from pathlib import Path

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

SOURCE = "HuggingFaceTB/SmolLM2-135M-Instruct"
TARGET = Path(__file__).parents[1] / "csrc/text/token_pieces.inc"

# A token's id is its rank by frequency. Each kind of piece is taken up to a rank of its own.
WORDS = 16_000
MARKS = 30_000  # Code and JSON are full of these, and there are few of them.
FRAGMENTS = 6_000  # Rarer ones match inside hashes and other languages, where they are no token.
LINE = 88


def is_piece(text, rank):
    if len(text) < 2 or not re.fullmatch(r"[ -{}~\t\n]+", text) or re.search(r"\d", text):
        return False
    if re.search("[A-Za-z][^A-Za-z]", text):  # The core counts each word by itself.
        return False
    if re.fullmatch(r"[A-Za-z]{2,3}", text):
        return rank < FRAGMENTS
    return rank < (WORDS if re.search("[A-Za-z]", text) else MARKS)


def main():
    tokenizer = Tokenizer.from_file(hf_hub_download(SOURCE, "tokenizer.json"))
    tokens = tokenizer.decode_batch([[rank] for rank in range(MARKS)])
    lines = [""]
    for piece in sorted(text for rank, text in enumerate(tokens) if is_piece(text, rank)):
        literal = json.dumps(piece + "|")[1:-1].replace("?", r"\?")
        if len(lines[-1]) + len(literal) > LINE:
            lines.append("")
        lines[-1] += literal
    header = f"// Written by bench/token_pieces.py from the vocabulary of {SOURCE}\n"
    header += "// (Apache-2.0). Each piece ends with a bar.\n"
    TARGET.write_text(header + "".join(f'"{line}",\n' for line in lines))


if __name__ == "__main__":
    main()
