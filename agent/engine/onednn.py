"""Saving a weight in oneDNN's own layout, and using the saved bytes where they lie.

Python can't save such a tensor, and packing it afresh at each start copies the whole model. So this
does what the models that torch compiles ahead of time do, through the same C interface.
"""

import ctypes
from functools import cache
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)


def taken_apart(packed: Tensor) -> dict[str, Tensor]:
    data = torch.empty(torch.ops.mkldnn._nbytes(packed), dtype=torch.uint8)
    ctypes.memmove(data.data_ptr(), torch.ops.mkldnn.data_ptr(packed), len(data))
    layout = torch.ops.mkldnn._get_mkldnn_serialized_md(packed)
    return {"data": data, "layout": layout, "shape": torch.tensor(packed.shape)}


def put_together(parts: dict[str, Tensor]) -> Tensor:
    """The result points into `parts`, which the caller must keep."""
    library, handle = _library(), ctypes.c_void_p()
    shape = parts["shape"].tolist()
    sizes = ctypes.c_int64 * len(shape)
    failed = library.aoti_torch_create_tensor_from_blob_v2(
        ctypes.c_void_p(parts["data"].data_ptr()),
        ctypes.c_int64(len(shape)),
        sizes(*shape),
        sizes(),  # strides, which this layout ignores
        ctypes.c_int64(0),
        library.aoti_torch_dtype_int8(),
        library.aoti_torch_device_type_cpu(),
        0,
        ctypes.byref(handle),
        library.aoti_torch_layout__mkldnn(),
        ctypes.c_void_p(parts["layout"].data_ptr()),
        ctypes.c_int64(len(parts["layout"])),
    )
    if failed:
        raise RuntimeError("oneDNN can't read the saved layout")
    capsule = _capsule(("PyCapsule_New", ctypes.pythonapi))(handle, None, None)
    return torch._C._aoti.alloc_tensor_by_stealing_from_void_ptr(capsule)


@cache
def _library() -> Any:
    folder = Path(torch.__file__).parent / "lib"
    # Windows looks for a symbol in the named file alone. Elsewhere its dependencies count too.
    return ctypes.CDLL(str(next(folder.glob("torch_cpu.dll"), torch._C.__file__)))
