"""Bringing what older releases stored up to today's format, as it is read."""

from typing import Any

FORMAT = 2

_RENAMED_IN_RECIPES = {"lesson": "settings", "patience": "steps_per_query"}
_UNUSED_IN_RECIPES = {"pretrain": "mixings", "train": "contrast"}


def _renamed(stored: dict[str, Any], names: dict[str, str]) -> dict[str, Any]:
    return {names.get(name, name): value for name, value in stored.items()}


def current_config(config: dict[str, Any]) -> dict[str, Any]:
    if config["format"] == 1:
        config["recipe"] = _renamed(config["recipe"], _RENAMED_IN_RECIPES)
        config["recipe"].pop(_UNUSED_IN_RECIPES.get(config["job"]), None)
    return config


def current_checkpoint(checkpoint: dict[str, Any]) -> dict[str, Any]:
    if checkpoint.get("format", 1) == 1 and "lessons" in checkpoint["method"]:
        checkpoint["method"]["student_steps"] = checkpoint["method"].pop("lessons")
    if checkpoint.get("format", 1) == 1 and "similarities" in checkpoint["method"]:
        checkpoint["method"]["made"].zero_()  # those impressions are in other units, so new ones replace them
    return checkpoint
