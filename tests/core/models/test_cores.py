import random
import time
from itertools import count

import pytest

from rsic_core.models.cores import core_count, free_cores, in_batches, in_parallel


def test_results_keep_their_order_and_only_a_few_are_made_ahead():
    chance, source = random.Random(0), count()
    results = in_parallel(lambda number: time.sleep(chance.random() / 500) or number, source, ahead=4)
    assert [next(results) for _ in range(30)] == list(range(30))
    results.close()
    assert next(source) <= 34
    assert free_cores() == core_count()


@pytest.mark.parametrize("size", [1, 2, 3, 4])
def test_batches_keep_every_item_before_an_error(size):
    assert list(in_batches(lambda batch: [len(batch)] * len(batch), range(6), size))[:size] == [size] * size
    results = in_batches(list, (6 // (3 - number) for number in range(9)), size)
    assert [next(results) for _ in range(3)] == [2, 3, 6]
    with pytest.raises(ZeroDivisionError):
        next(results)


@pytest.mark.parametrize("failing", ["work", "source"])
def test_an_error_comes_after_the_results_before_it(failing):
    def share(number):
        return 6 // (3 - number)

    results = in_parallel(share, range(9)) if failing == "work" else in_parallel(int, map(share, range(9)))
    assert [next(results) for _ in range(3)] == [2, 3, 6]
    with pytest.raises(ZeroDivisionError):
        next(results)
