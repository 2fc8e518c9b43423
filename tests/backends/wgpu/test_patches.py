"""Each patch to another library has its effect, and the library still gives the reason for it."""

import inspect
import logging

import cffi
import wgpu
from wgpu.backends.wgpu_native import _api, _ffi

from metalwgsl.backends.wgpu import patches


def parsed_for_a_new_type(monkeypatch, patch):
    """The text that cffi hands to its C parser."""
    ffi, texts = cffi.FFI(), []
    ffi.cdef("typedef short Wanted; typedef long Unrelated;")
    patch(ffi)
    parser = cffi.cparser._get_parser()
    parse = parser.parse
    with monkeypatch.context() as patching:
        patching.setattr(parser, "parse", lambda text: texts.append(text) or parse(text))
        assert ffi.sizeof("Wanted[3]") == 6
    return "".join(texts)


def test_cffi_parses_every_typedef_again_unless_it_is_patched(monkeypatch):
    assert "Unrelated" in parsed_for_a_new_type(monkeypatch, lambda ffi: None)
    assert "Unrelated" not in parsed_for_a_new_type(monkeypatch, patches.shorten_type_parsing)


def test_wgpu_only_logs_a_lost_device_in_the_words_that_are_watched_for():
    assert 'logger.error("DEVICE LOST!")' in inspect.getsource(_api.GPUAdapter)
    watch, logger = patches.LossWatch(), logging.Logger("apart from wgpu's")
    logger.addFilter(watch)
    logger.error("DEVICE LOST!")
    assert watch.seen


def test_wgpu_still_has_the_warning_about_mappable_buffers_and_it_is_hushed(caplog):
    with open(_ffi.lib_path, "rb") as library:
        assert b"MAPPABLE_PRIMARY_BUFFERS enabled" in library.read()
    patches.hush_mapping_warning()
    for message in ("Feature MAPPABLE_PRIMARY_BUFFERS enabled on a discrete gpu", "another warning"):
        logging.getLogger("wgpu").warning(message)
    assert caplog.messages == ["another warning"]


def test_wgpu_frees_a_device_in_its_finalizer_unless_it_is_kept():
    assert "_release" in wgpu.GPUDevice.__del__.__code__.co_names
    freed = []

    class Device:
        def __del__(self):
            freed.append(self)

    patches.keep_for_ever(Device())
    assert freed == []
