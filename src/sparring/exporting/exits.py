"""The last steps of an exported graph, which do for other languages what `runtime.decoding` does for Python."""

import onnx

from sparring.runtime.decoding import ClassDecoder, Decoder, Pooling


def pooling(sides: list[int], how: Pooling) -> onnx.GraphProto:
    """From `each` window to the `whole` sound."""
    return onnx.parser.parse_graph(f"""
        pool (float[] each, int64[1] count) => (float[] whole) {{
            any = Constant<value_ints=[-1]>()
            width = Constant<value_ints={sides or [1]}>()
            layout = Concat<axis=0>({"any, width, count" if how == "stretches" else "any, count, width"})
            apart = Reshape(each, layout)
            axis = Constant<value_ints=[{2 if how == "stretches" else 1}]>()
            pooled = {"ReduceMean" if how == "mean" else "ReduceMax"}<keepdims=0>(apart, axis)
            shape = Constant<value_ints={[-1, *sides]}>()
            whole = Reshape(pooled, shape)
        }}""")


def decoding(decoder: Decoder) -> onnx.GraphProto:
    """The `names`, since browsers cannot read metadata, and the answers that follow from `logits` and `novelty`."""
    count = len(decoder.names)
    inputs, outputs, body = [], [f"string[{count}] names"], "names = Identity(stored)"
    if decoder.threshold is not None:
        inputs.append("float[] novelty")
        outputs.append("bool[batch] unknown")
        body += f"""
            threshold = Constant<value_float={decoder.threshold:.9e}>()
            usual = LessOrEqual(novelty, threshold)
            unknown = Not(usual)"""
    if isinstance(decoder, ClassDecoder):
        inputs.append("float[] logits")
        outputs.append(f"float[batch, {count}] probabilities")
        body += _probabilities(decoder)
    if decoder.exclusive:
        outputs += ["string[batch] class", "float[batch] confidence"]
        body += """
            best = ArgMax<axis=1, keepdims=0>(logits)
            class = Gather(stored, best)
            confidence = ReduceMax<keepdims=0>(probabilities, second)"""
    graph = onnx.parser.parse_graph(f"decode ({', '.join(inputs)}) => ({', '.join(outputs)}) {{ {body} }}")
    names = [str(name).encode() for name in decoder.names]
    graph.initializer.append(
        onnx.TensorProto(name="stored", data_type=onnx.TensorProto.STRING, dims=[count], string_data=names)
    )
    return graph


def _probabilities(decoder: ClassDecoder) -> str:
    sure = f"""
        second = Constant<value_ints=[1]>()
        temperature = Constant<value_float={decoder.description.get("temperature", 1.0):.9e}>()
        tempered = Div(logits, temperature)
        sure = {"Softmax" if decoder.exclusive else "Sigmoid"}(tempered)"""
    if decoder.threshold is None:
        return f"{sure} probabilities = Identity(sure)"
    rare, span, most = decoder.doubt
    return f"""{sure}
        rare = Constant<value_float={rare:.9e}>()
        span = Constant<value_float={span:.9e}>()
        none = Constant<value_float=0.0>()
        most = Constant<value_float={most:.9e}>()
        unsure = Constant<value_float={1 / len(decoder.names) if decoder.exclusive else 0.5:.9e}>()
        column = Unsqueeze(novelty, second)
        beyond = Sub(column, rare)
        share = Div(beyond, span)
        doubt = Clip(share, none, most)
        way = Sub(unsure, sure)
        moved = Mul(doubt, way)
        probabilities = Add(sure, moved)"""
