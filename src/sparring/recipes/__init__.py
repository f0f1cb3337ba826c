"""The choices that defaults and presets make."""
