"""Networks of timm and Hugging Face as encoders. Each is rebuilt from its description alone, with no download."""
