import pytest

from scarline import InputError
from scarline.spread.model import SHIPPED, load_model

pytest.importorskip("torch")

from scarline.spread.training.export import read_onnx, with_card


def rewritten(path, **changes):
    card = {name: value for name, value in (load_model().card | changes).items() if value is not None}
    path.write_bytes(with_card(read_onnx(SHIPPED), card))
    return path


def test_one_changed_weight_is_noticed(tmp_path):
    content = bytearray(rewritten(tmp_path / "m.onnx").read_bytes())
    assert load_model(tmp_path / "m.onnx").card["name"] == load_model().card["name"]
    weights = max((tensor.raw_data for tensor in read_onnx(SHIPPED).graph.initializer), key=len)
    content[content.index(weights) + 3] ^= 0x80
    (tmp_path / "m.onnx").write_bytes(content)
    with pytest.raises(InputError, match="damaged"):
        load_model(tmp_path / "m.onnx")


@pytest.mark.parametrize("size", [0, 100, 1_000_000, -1])
def test_a_cut_model_is_refused(tmp_path, size):
    (tmp_path / "m.onnx").write_bytes(SHIPPED.read_bytes()[:size])
    with pytest.raises(InputError, match="damaged"):
        load_model(tmp_path / "m.onnx")


@pytest.mark.parametrize(
    ("changes", "finding"), [({"format_version": 2}, "newer scarline"), ({"layers": None}, "damaged")]
)
def test_a_newer_or_incomplete_card_is_refused(tmp_path, changes, finding):
    with pytest.raises(InputError, match=finding):
        load_model(rewritten(tmp_path / "m.onnx", **changes))
