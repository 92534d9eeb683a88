import errno
from pathlib import Path

import pytest
import torch

from trueup.training.checkpoints import CheckpointWriter, read_checkpoint


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_is_named_and_leaves_the_last_checkpoint(tmp_path):
    writer = CheckpointWriter(tmp_path, "run", 0)
    writer.save({"weights": torch.ones(10_000)}, 1.0)
    (tmp_path / "checkpoint.pt.partial").symlink_to("/dev/full")
    with pytest.raises(OSError, match="No space left") as raised:
        writer.save({"weights": torch.zeros(10_000)}, 2.0)
    writer.close()
    assert raised.value.errno == errno.ENOSPC and not [*tmp_path.glob("*.partial")]
    assert read_checkpoint(tmp_path, "run")["weights"].all()
