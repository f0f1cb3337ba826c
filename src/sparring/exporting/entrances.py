"""The first steps of an exported graph, which let it take a picture of any size or a sound of any length."""

from dataclasses import dataclass
from typing import Any

import onnx

from sparring.data import InputSpec
from sparring.data.audio.pieces import window_samples
from sparring.data.audio.windowing import SLACK_SECONDS
from sparring.data.images.fitting import LUMA
from sparring.data.sensors.front_end import window_of

# ONNX has no Lanczos or box filter; those take the nearest that it has.
_FILTERS = {"nearest": '"nearest"', "bilinear": '"linear", antialias=1', "box": '"linear", antialias=1'}
_CUBIC = '"cubic", antialias=1, cubic_coeff_a=-0.5'


@dataclass(frozen=True)
class Entrance:
    graph: onnx.GraphProto
    """From the file's input to `fitted`."""
    duties: dict[str, Any]
    """What is left for the caller."""
    cuts: bool = False
    """Whether a sample becomes `count` windows, whose outputs must be pooled."""


def entrance_for(spec: InputSpec, name: str, as_bytes: bool) -> Entrance:
    """`as_bytes` asks for a picture's own bytes, where eight bits are what the model reads."""
    return {"image": _pictures, "audio": _sounds, "series": _series, "text": _tokens}[spec.kind](spec, name, as_bytes)


def _unchanged(given: str, name: str) -> onnx.GraphProto:
    return onnx.parser.parse_graph(f"enter ({given} {name}) => ({given} fitted) {{ fitted = Identity({name}) }}")


def _series(spec: InputSpec, name: str, as_bytes: bool) -> Entrance:
    steps = "Take `window` steps at `rate` Hz, with a row for each of `channels`, in the units of the training data."
    duties = {"rate": spec.rate, "channels": spec.channels, "window": window_of(spec), "hop": spec.hop, "steps": steps}
    return Entrance(_unchanged(f"float[batch, {spec.shape[0]}, {window_of(spec)}]", name), duties)


def _tokens(spec: InputSpec, name: str, as_bytes: bool) -> Entrance:
    steps = "Tokenise with `tokenizer`, and fill a batch's shorter rows with `pad` on the right."
    return Entrance(_unchanged("int64[batch, length]", name), {"pad": spec.pad, "steps": steps})


def _sounds(spec: InputSpec, name: str, as_bytes: bool) -> Entrance:
    """As `data.audio.windowing` cuts them."""
    size, rate = window_samples(spec), spec.rate or 1
    if spec.stride:
        step, slack = spec.stride * rate, SLACK_SECONDS * rate
        # Windows follow until the end is covered, or as long as one starts within the sound.
        places = f"""
            step = Constant<value=double[1]{{{step:f}}}>()
            covered = Constant<value=double[1]{{{size + min(slack, step - 0.5) - step:f}}}>()
            none = Constant<value=double[1]{{0}}>()
            passed = Max(covered, none)
            left = Sub(heard, passed)
            share = Div(left, step)
            number = Ceil(share)
            wanted = Max(number, once)
            piece = Min(heard, size)"""
    else:
        places = f"""
            share = Div(heard, size)
            number = {"Ceil" if spec.span is None else "Round"}(share)
            wanted = Max(number, once)
            step = Div(heard, wanted)
            piece = Floor(step)"""
    centred = spec.span is not None and spec.fft is not None
    graph = f"""
        enter (float[batch, samples] {name}) => (float[] fitted, int64[1] count) {{
            once = Constant<value=double[1]{{1}}>()
            size = Constant<value=double[1]{{{size}}}>()
            samples = Shape<start=1>({name})
            heard = Cast<to=11>(samples)
            {places}
            count = Cast<to=7>(wanted)
            length = Cast<to=7>(piece)
            zero = Constant<value_int=0>()
            one = Constant<value_int=1>()
            second = Constant<value_ints=[1]>()
            last = Constant<value_ints=[-1]>()
            windows = Squeeze(count)
            numbers = Range(zero, windows, one)
            ordinals = Cast<to=11>(numbers)
            exact = Mul(ordinals, step)
            rounded = {"Round" if spec.stride else "Floor"}(exact)
            starts = Cast<to=7>(rounded)
            column = Unsqueeze(starts, second)
            taken = Squeeze(length)
            offsets = Range(zero, taken, one)
            places = Add(column, offsets)
            tail = Constant<value_ints=[0, 0, 0, {size}]>()
            longer = Pad({name}, tail)
            pieces = Gather<axis=1>(longer, places)
            rows = Concat<axis=0>(last, length)
            flat = Reshape(pieces, rows)
            whole = Constant<value_ints=[{size}]>()
            short = Sub(whole, length)
            missing = Max(short, zero)
            halves = Constant<value_int={2 if centred else size + 1}>()
            before = Div(missing, halves)
            after = Sub(missing, before)
            silence = Concat<axis=0>(before, after)
            fitted = Pad(flat, silence, , second)
        }}"""
    duties = {"rate": spec.rate, "steps": "Give mono sound at `rate` Hz, with full scale as 1. Any length will do."}
    return Entrance(onnx.parser.parse_graph(graph), duties, cuts=True)


def _pictures(spec: InputSpec, name: str, as_bytes: bool) -> Entrance:
    """As `data.images.fitting` fits them."""
    channels, height, width = spec.shape
    if as_bytes and spec.bits == 8 and spec.full_scale is None:
        ordinary = channels in (1, 3)
        given = f"uint8[batch, height, width, {'bands' if ordinary else channels}] pixels"
        first = """
            planes = Transpose<perm=[0, 3, 1, 2]>(pixels)
            counts = Cast<to=1>(planes)
            white = Constant<value_float=255.0>()
            bands = Div(counts, white)
        """ + (_opaque(spec) if ordinary else "picture = Identity(bands)")
        steps = f"Give the bytes of an upright picture of any size{', as grey, RGB or RGBA' * ordinary}."
    else:
        given, first = f"float[batch, {channels}, height, width] {name}", f"picture = Identity({name})"
        steps = f"Divide the pixels of an upright picture of any size by {spec.full_scale or 2**spec.bits - 1:g}."
    target = f"target = Constant<value_ints=[{height}, {width}]>()"
    # Resizing by axes is newer than some runtimes' antialiasing, so all four are named.
    resize = f"""
        leading = Shape<end=2>(picture)
        sizes = Concat<axis=0>(leading, size)
        resized = Resize<mode={_FILTERS.get(spec.resample, _CUBIC)}, exclude_outside={int(spec.resample != "nearest")}>(
            picture, , , sizes)
        black = Constant<value_float=0.0>()
        full = Constant<value_float=1.0>()"""
    inside = "Clip(resized, black, full)" if spec.resample not in _FILTERS else "Identity(resized)"
    if spec.crop or spec.paper:
        short = int(min(height, width) / (spec.crop or 1) + 1e-6) / min(height, width)
        body = f"""
            sides = Shape<start=2>(picture)
            lengths = Cast<to=11>(sides)
            wanted = Cast<to=11>(target)
            zooms = Div(lengths, wanted)
            zoom = ReduceMin(zooms)
            covering = Div(lengths, zoom)
            margin = Constant<value=double{{{short + 1e-9:.12f}}}>()
            wider = Mul(covering, margin)
            size = Cast<to=7>(wider)
            {resize}
            inside = {inside}
            spare = Sub(size, target)
            around = Cast<to=1>(spare)
            half = Constant<value_float=0.5>()
            middle = Mul(around, half)
            rounded = Round(middle)
            starts = Cast<to=7>(rounded)
            ends = Add(starts, target)
            axes = Constant<value_ints=[2, 3]>()
            fitted = Slice(inside, starts, ends, axes)"""
    else:
        body = f"size = Identity(target) {resize} fitted = {inside}"
    graph = f"enter ({given}) => (float[] fitted) {{ {first} {target} {body} }}"
    return Entrance(onnx.parser.parse_graph(graph), {"steps": steps})


def _opaque(spec: InputSpec) -> str:
    """From one to four `bands`, of which an even one is transparency, to the model's grey or colour."""
    luma = ", ".join(map(str, LUMA))
    return f"""
        number = Shape<start=1, end=2>(bands)
        choices = Constant<value=int64[5, 3]{{0,0,0, 0,0,0, 0,0,0, 0,1,2, 0,1,2}}>()
        which = Squeeze(number)
        chosen = Gather(choices, which)
        colour = Gather<axis=1>(bands, chosen)
        final = Constant<value_ints=[-1]>()
        band = Gather<axis=1>(bands, final)
        solids = Constant<value_floats=[1.0, 1.0, 0.0, 1.0, 0.0]>()
        solid = Gather(solids, which)
        alpha = Max(band, solid)
        ground = Constant<value_float={spec.background:f}>()
        above = Sub(colour, ground)
        shown = Mul(above, alpha)
        opaque = Add(shown, ground)
    """ + (
        "picture = Identity(opaque)"
        if spec.shape[0] == 3
        else f"luma = Constant<value=float[1, 3, 1, 1]{{{luma}}}>() picture = Conv(opaque, luma)"
    )
