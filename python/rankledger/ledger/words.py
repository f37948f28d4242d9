"""How the core reads a text: its passages, its terms as hashes, and the strings it holds."""

from .. import _core

Needles = _core.Needles
may_echo = _core.may_echo
split_passages = _core.split_passages
terms = _core.terms
