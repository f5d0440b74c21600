"""Train spread models, which needs PyTorch."""

from importlib.util import find_spec

from scarline.errors import missing_extra


def require_pytorch() -> None:
    if not all(map(find_spec, ("torch", "onnx", "onnxscript"))):
        raise missing_extra("This needs PyTorch", "train")
