import pytest

from banditarium.envs.problems.cifar import TRAINING_FILES, read_cifar10
from banditarium.errors import DataError


def record(label):
    """Red is 10, green is 20, and blue counts along each row."""
    return bytes([label] + [10] * 1024 + [20] * 1024 + list(range(32)) * 32)


def test_planes_rows_and_labels(tmp_path):
    for label, name in enumerate([*TRAINING_FILES, "test_batch.bin"]):
        (tmp_path / name).write_bytes(record(label) + record(9))
    images, labels = read_cifar10(tmp_path)
    assert (images.shape, labels.tolist()) == ((10, 3, 32, 32), [0, 9, 1, 9, 2, 9, 3, 9, 4, 9])
    assert images[3, :, 5, 7].tolist() == [10, 20, 7]
    assert read_cifar10(tmp_path, test=True)[1].tolist() == [5, 9]


def test_a_tilde_is_the_home_folder(home):
    (home / "test_batch.bin").write_bytes(record(3))
    assert read_cifar10("~", test=True)[1].tolist() == [3]


@pytest.mark.parametrize(
    ("content", "message"),
    [(None, "no file"), (record(1)[:-1], "whole records"), (record(1) + record(10), "record 2")],
    ids=["absent", "cut short", "bad label"],
)
def test_a_bad_file_is_named(tmp_path, content, message):
    if content is not None:
        (tmp_path / "test_batch.bin").write_bytes(content)
    with pytest.raises(DataError, match=message):
        read_cifar10(tmp_path, test=True)
