import numpy as np
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from sparring.data import InputSpec, load
from sparring.settings import Reading

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=40, phases=[Phase.generate])
NAMES = ("acc_x", "acc_y", "Größe (µm)")
ROWS = 24


@st.composite
def saved_tables(draw):
    """The bytes of one table in some dialect, its values, and its label."""
    values = np.random.default_rng(draw(st.integers(0, 99))).normal(0, 30, (ROWS, 3)).round(3)
    separator = draw(st.sampled_from([",", ", ", ";", "\t", " ", "   "]))
    spaced = not separator.strip(" ")
    point = "." if "," in separator or spaced else draw(st.sampled_from(".,"))
    number = draw(st.sampled_from(["{:.3f}", "{:g}", "{:.6E}"]))
    label = draw(st.sampled_from(["walk", "sit down", "a;b,c", "7"]))
    has_header = draw(st.booleans())
    order = draw(st.permutations(range(5))) if has_header else range(5)
    case = draw(st.sampled_from([str, str.lower, str.capitalize]))
    quote_all = draw(st.booleans())

    def line(cells):
        cells = [cells[column] for column in order]
        return separator.join(f'"{c}"' if quote_all or " " in c or ";" in c else c for c in cells)

    lines = [
        line([*(number.format(value).replace(".", point) for value in (row / 50, *values[row])), label])
        for row in range(ROWS)
    ]
    lines.insert(draw(st.integers(0, ROWS)), "")
    if has_header:
        titles = draw(
            st.sampled_from(
                [
                    [],
                    ["Logger export made in the lab on a wet day", ""],
                    ["# device: A1", f"Rate{separator}50"],
                ]
            )
        )
        lines = [*titles, line([case(name) for name in ("time", *NAMES, "state")]), *lines]
    text = draw(st.sampled_from(["\n", "\r\n", "\r"])).join(lines) + draw(st.sampled_from(["", "\n\n"]))
    return (
        text.encode(draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))),
        values,
        label,
        has_header,
    )


@seeded
@given(table=saved_tables())
def test_every_dialect_gives_the_same_window(tmp_path_factory, table):
    content, values, label, has_header = table
    path = tmp_path_factory.mktemp("table") / "a.csv"
    path.write_bytes(content)
    spec = InputSpec("series", (3, ROWS), (0.0,) * 3, (1.0,) * 3, rate=50.0, channels=NAMES)
    samples = load(path, Reading(label_column="state" if has_header else "5"), spec=spec)
    np.testing.assert_array_equal(samples.batch(slice(None)), [values.T.astype(np.float32)])
    assert str(samples.table()["label"].item()) == label
