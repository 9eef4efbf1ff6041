"""Hugging Face tokenizers and chat templates, as `rowtree.text` drives them."""
