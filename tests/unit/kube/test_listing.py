from itertools import pairwise

import orjson
from hypothesis import given, settings
from hypothesis import strategies as st

from syncer.kube.listing import LineSplitter

# Text that other ways of splitting take for the end of a line.
awkward = st.text(st.sampled_from('a"\\\n\r\x0b\x85\u2028é🙂'), max_size=8)
events = st.lists(st.fixed_dictionaries({"type": st.just("ADDED"), "object": awkward}), max_size=6)


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(events, st.binary(max_size=5), st.data())
def test_the_same_events_come_out_however_the_bytes_are_cut(sent, unfinished, data):
    stream = b"".join(orjson.dumps(event) + b"\n" for event in sent)
    stream += unfinished.replace(b"\n", b"")
    some = sorted(data.draw(st.lists(st.integers(0, len(stream)), max_size=12)))
    for cuts in ([0, *some, len(stream)], range(len(stream) + 1)):
        splitter = LineSplitter()
        lines = [line for start, end in pairwise(cuts) for line in splitter.feed(stream[start:end])]
        assert list(map(orjson.loads, lines)) == sent
