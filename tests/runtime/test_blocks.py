import numpy as np

from q2_dabench.runtime.blocks import BLOCKS_PER_ROUND, total
from q2_dabench.runtime.threads import BLOCK_ENTRIES


def test_a_total_counts_every_row_of_a_table_that_takes_several_rounds():
    rows = 2 * BLOCKS_PER_ROUND + 3
    one_row_a_block = np.broadcast_to(np.arange(rows)[:, None], (rows, BLOCK_ENTRIES))
    assert total(lambda block: block[:, 0].sum(), one_row_a_block) == rows * (rows - 1) / 2
