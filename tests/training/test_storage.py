import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from training_networks import USERS

from symbp import InputError, Trainer, load
from symbp.networks import NAMES
from symbp.training.serialising import from_json, to_json

X, Y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]


@pytest.fixture
def saved(tmp_path):
    Trainer(epochs=2, random_state=0).fit(X, Y).save(tmp_path / "xor.npz")
    return tmp_path / "xor.npz"


def rewrite(path, change):
    arrays = dict(np.load(path))
    header = json.loads(arrays["header"].tobytes())
    change(header, arrays)
    np.savez(path, **{**arrays, "header": np.frombuffer(json.dumps(header).encode(), np.uint8)})


def test_networks_survive_json_as_written():
    for network in [*map(load, NAMES), *(build() for build in USERS.values())]:
        copy = from_json(json.loads(json.dumps(to_json(network))))
        assert vars(copy.copy()) == vars(network.copy())


@pytest.mark.parametrize("through", ["file", "pickle"])
def test_a_copy_goes_on_exactly_as_the_original(through, tmp_path):
    t = Trainer("mlp", [3, 2], activation=lambda u: u / (1 + u**2), momentum=0.5, epochs=2, backend="numpy")
    t.fit(np.float32(X), Y, validation=(X, Y)).save(tmp_path / "model")
    copy = Trainer.load(tmp_path / "model") if through == "file" else pickle.loads(pickle.dumps(t))
    assert repr(copy) == repr(t)
    assert copy.partial_fit(X, Y).predict(X).tobytes() == t.partial_fit(X, Y).predict(X).tobytes()
    assert (copy.loss_curve_, copy.validation_curve_) == (t.loss_curve_, t.validation_curve_)


def test_settings_are_saved_before_any_fit(tmp_path):
    Trainer("rbf", {"q": 3}, batch_size=None).save(tmp_path / "new.npz")
    assert Trainer.load(tmp_path / "new.npz").fit(X, Y).sizes_["q"] == 3


def test_a_file_of_format_1_still_loads():
    """It was written by Trainer(hidden=3, momentum=0.5, random_state=0).fit(X, Y).save(...)."""
    t = Trainer.load(Path(__file__).with_name("xor-format-1.npz"))
    assert (t.network.name, t.momentum, len(t.loss_curve_)) == ("watermelon", 0.5, 1000)
    assert t.predict(X).round().tolist() == Y
    assert t.partial_fit(X, Y).loss_curve_[-1] == pytest.approx(t.loss_curve_[-2], rel=0.01)


def test_a_damaged_file_is_refused_or_unharmed(saved):
    content, expected = saved.read_bytes(), Trainer.load(saved).predict(X)
    refused = 0
    for place in range(0, len(content), 53):
        for damaged in (
            content[:place],
            content[:place] + bytes([content[place] ^ 0x55]) + content[place + 1 :],
        ):
            saved.write_bytes(damaged)
            try:
                assert (Trainer.load(saved).predict(X) == expected).all()
            except InputError:
                refused += 1
    assert refused > len(content) / 53


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda header, _: header.update(format=2), "has format 2.*upgrade symbp"),
        (lambda header, _: header.pop("kind"), "not one that Trainer.save wrote"),
        (lambda _, arrays: arrays.pop("parameters_0"), "damaged"),
        (lambda _, arrays: arrays.update(parameters_0=np.array([print])), "damaged"),
        (lambda header, _: header["network"]["functions"][0].__setitem__(2, ["eval", "1"]), "damaged"),
    ],
)
def test_other_files_get_a_clear_error(saved, change, message):
    rewrite(saved, change)
    with pytest.raises(InputError, match=message):
        Trainer.load(saved)


def test_a_failed_save_leaves_the_old_file(saved, monkeypatch):
    def full(path, data):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    before = saved.read_bytes()
    monkeypatch.setattr(Path, "write_bytes", full)
    with pytest.raises(InputError, match="No space left"):
        Trainer().save(saved)
    assert [path.read_bytes() for path in saved.parent.iterdir()] == [before]
    with pytest.raises(InputError, match="cannot read"):
        Trainer.load(saved.with_name("missing.npz"))


def test_an_open_file_is_not_a_path(saved):
    with saved.open("rb") as file, pytest.raises(InputError, match="loaded from a path"):
        Trainer.load(file)
