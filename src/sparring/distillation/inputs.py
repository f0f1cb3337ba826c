"""What the student reads."""

from dataclasses import replace

import torch

from sparring.data import InputSpec
from sparring.data.spec import KIND_NAMES
from sparring.distillation.options import DistillOptions
from sparring.distillation.sources import Source
from sparring.errors import SparringError
from sparring.modalities import modality_of
from sparring.modalities.image import own_sizes
from sparring.model import Model
from sparring.resolver import is_public, resizes_pictures

# Of photographs, for a student whose teacher's data is unknown.
_USUAL_MEAN, _USUAL_SPREAD = 0.45, 0.27
_SIDE_FOR_PHOTOGRAPHS = 112


def example_of(spec: InputSpec) -> torch.Tensor:
    return torch.rand(3, *spec.shape, generator=torch.Generator().manual_seed(0))


def shared_spec(teacher: Model | None, data: Source | None, options: DistillOptions) -> InputSpec:
    """For a student whose inputs the teacher takes as they are. A public image model resizes any."""
    shape = options.input_shape and tuple(options.input_shape)
    if teacher is not None and not resizes_pictures(teacher):
        _require_its_own(teacher.spec, options)
        return teacher.spec
    if data is not None:
        found = _found_in(data, teacher, options)
        if found.kind != "image" or not shape:
            if shape and shape != found.shape:
                raise SparringError(f"The data is read in shape {found.shape}, not --input-shape {shape}.")
            return found
        if shape[0] == found.shape[0] and (found.pixel_range == (0, 1) or found.bits > 8 or found.full_scale):
            return replace(found, shape=shape)
    shape = _shape_without_data(teacher, options)
    if len(shape) == 3:
        return InputSpec("image", shape, (_USUAL_MEAN,) * shape[0], (_USUAL_SPREAD,) * shape[0])
    zeros, ones, names = (0.0,) * shape[0], (1.0,) * shape[0], options.channels or ()
    if names and len(names) != shape[0]:
        raise SparringError(f"--channels names {len(names)}, but the teacher takes {shape[0]}.")
    hop = int(options.hop) if options.hop else None
    return InputSpec("series", shape, zeros, ones, window=shape[1], hop=hop, rate=options.rate, channels=names)


def _require_its_own(spec: InputSpec, options: DistillOptions) -> None:
    own = {"input_shape": spec.shape, "size": spec.shape[-1], "window": spec.window or spec.span}
    for name, value in own.items():
        if (given := getattr(options, name)) and (tuple(given) if name == "input_shape" else given) != value:
            raise SparringError(f"The teacher takes input of shape {spec.shape}: leave out --{name.replace('_', '-')}.")


def _found_in(data: Source, teacher: Model | None, options: DistillOptions, largest: int | None = None) -> InputSpec:
    shape = options.input_shape
    samples = data.read(None, window=options.window or (shape[1] if shape and len(shape) == 2 else None))
    if samples.spec.kind == "text":
        raise SparringError("The data is text, so the teacher must be a text model: hf:NAME.")
    if teacher is not None and samples.spec.kind != "image":
        raise SparringError(f"The teacher takes images, but the data holds {KIND_NAMES[samples.spec.kind]}.")
    if shape or options.size:
        return samples.spec
    if teacher is None:
        return modality_of(samples.spec).spec_at_own_size(samples)
    side = min(max(map(max, own_sizes(samples))), largest or teacher.spec.shape[-1])
    return samples.spec if side <= max(samples.spec.shape[1:]) else data.read(None, size=side).spec


def _shape_without_data(teacher: Model | None, options: DistillOptions) -> tuple[int, ...]:
    shape = tuple(options.input_shape or (teacher.spec.shape if teacher else ()))
    sides = (options.size, options.size) if options.size else (int(options.window),) if options.window else shape[1:]
    if options.input_shape and sides != shape[1:]:
        raise SparringError(f"--size or --window differs from --input-shape {shape}. Give only one of them.")
    channels = shape[0] if shape else 3 if options.size else len(options.channels or ())
    if not (channels and sides) or (teacher and len(sides) != 2):
        raise SparringError("Say what the teacher takes: --input-shape CHANNELS HEIGHT WIDTH, or CHANNELS TIME.")
    return channels, *sides


def spec_beside(teacher: Model, data: Source, options: DistillOptions) -> InputSpec:
    """For one of our networks, which reads the files by itself: a public teacher's preprocessing would not suit it."""
    if teacher.spec.is_waveform:
        return data.read(None, **teacher.modality.same_windows()).spec
    if resizes_pictures(teacher):
        if options.input_shape:
            return shared_spec(teacher, data, options)
        return _found_in(data, teacher, options, _SIDE_FOR_PHOTOGRAPHS)
    if not is_public(teacher):
        _require_its_own(teacher.spec, options)
    return teacher.modality.truncated(options.max_tokens)
