"""Keeping a student within `--max-kilobytes`."""

from collections.abc import Callable, Iterable

from torch import Tensor, nn

from sparring.errors import SparringError
from sparring.model import Model

# Each tensor's name and shape in a model file, or its share of the nodes in an exported one.
_BYTES_TO_DESCRIBE_A_TENSOR = 300
_SHARE_OF_TEACHER = 0.1
_MOST_LEFT_FOR_NOVELTY = 1 / 3


def _kilobytes_of(tensors: Iterable[Tensor]) -> float:
    return sum(tensor.nbytes + _BYTES_TO_DESCRIBE_A_TENSOR for tensor in tensors) / 1000


def kilobytes(model: Model) -> float:
    """Of all that it needs to answer: its weights, its front end and its tokenizer."""
    tensors = (*model.state_dict().values(), *model.modality.front_end().state_dict().values())
    return _kilobytes_of(tensors) + len((model.spec.tokenizer or "").encode()) / 1000


def finished_kilobytes(student: Model, teacher: nn.Module, most: float) -> float:
    """With what a student gains at the end: the digests of its teacher's labelled samples, and a novelty."""
    digests = _kilobytes_of(teacher.seen.state_dict().values()) if isinstance(teacher, Model) else 0
    axes = 32 + min(len(student.classes) or 16, 32)
    novelty = 4 * (axes * student.encoder.embedding_width + 256 * (axes + len(student.classes))) / 1000 + 8
    return kilobytes(student) + digests + min(novelty, _MOST_LEFT_FOR_NOVELTY * most)


def require_room(student: Model, teacher: nn.Module, most: float | None) -> Model:
    if most and (size := finished_kilobytes(student, teacher, most)) > most:
        raise SparringError(f"This student needs {size:,.0f} kB, which is over --max-kilobytes {most:g}.")
    return student


def largest_that_fits(narrowed: Callable[[float], Model], teacher: nn.Module, most: float | None) -> Model:
    """`narrowed` gives the default student at a share of its widths. With no limit, it is a tenth of `teacher`."""

    def fits(student: Model) -> bool:
        if most:
            return finished_kilobytes(student, teacher, most) <= most
        own, theirs = (sum(p.numel() for p in each.parameters()) for each in (student, teacher))
        return own <= _SHARE_OF_TEACHER * theirs

    for percent in range(100, 0, -2):
        if fits(student := narrowed(percent / 100)):
            break
    return require_room(student, teacher, most)
