"""`pretrain`: contrastive methods, with their recipe, options and report."""
