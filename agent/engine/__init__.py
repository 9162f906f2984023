"""Local inference: weights, kernels, the KV cache and decoding. It works in tokens, text and grammars."""
