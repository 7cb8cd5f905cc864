import io

import jax
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from artn_jax.data.augment import Augmentation, augment
from artn_jax.data.batches import Feed, batch_rows, in_batches
from artn_jax.data.images import ImageFormat, ImageStream
from artn_jax.data.task import Examples
from tests.helpers import assert_close


@given(st.integers(0, 99), st.integers(1, 40), st.integers(0, 5))
def test_each_epoch_holds_every_row_once(seed, count, epoch):
    rows = batch_rows(seed, 0, count, np.arange(epoch * count, (epoch + 1) * count))
    assert sorted(rows) == list(range(count))


@given(st.integers(1, 30), st.integers(1, 12))
def test_batches_of_one_size_keep_every_row_in_order(count, size):
    def double(x):
        assert len(x) == size
        return 2 * x[:, 0]

    found = in_batches(double, np.arange(count)[:, None], np.arange(count), size)
    assert found.tolist() == list(range(0, 2 * count, 2))


def test_a_stream_resumes_exactly_and_each_process_reads_only_its_share():
    read = []

    def encoded(row):
        read.append(row)
        pixels = np.random.default_rng(row).integers(256, size=(12, 12, 3), dtype=np.uint8)
        Image.fromarray(pixels).save(content := io.BytesIO(), "png")
        return content.getvalue()

    source = Examples(ImageStream(encoded, 5, ImageFormat(8, 12), []), np.arange(5))
    whole = list(Feed(source, None, 0, 4, range(4)).batches(range(6)))
    assert_close(list(Feed(source, None, 0, 4, range(4)).batches(range(3, 6))), whole[3:], 0)
    read.clear()
    share = Feed(source, None, 0, 4, range(2, 4)).batch(5)
    assert read == share["labels"].tolist()
    assert_close(share, {name: x[2:] for name, x in whole[5].items()}, 0)
    crops = [x.tobytes() for batch in whole for x in batch["source"]]
    assert len(set(crops)) > 15


def test_augmentation_depends_on_each_examples_key_alone():
    settings = Augmentation(False, *[0.3] * 11)
    keys, x = jax.random.split(jax.random.key(0), 4), np.random.default_rng(0).random((4, 9, 9, 3))
    run = jax.jit(augment, static_argnums=2)
    whole = run(keys, x, settings)
    assert_close(run(keys[::-1], x[::-1], settings), whole[::-1])
    assert np.abs(whole - x).max((1, 2, 3)).min() > 0.1
    assert_close(run(keys, x, Augmentation()), x)
