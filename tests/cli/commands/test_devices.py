import metalwgsl as mw
from tests.cli.invoking import cli, strict_json


def test_each_listed_adapter_opens_with_its_flags(native):
    devices = strict_json(cli("devices", "--json").stdout)
    for device in devices:
        capabilities = mw.init(device["backend"], device["index"]).capabilities
        assert (device["adapter"], device["api"]) == (capabilities.adapter, capabilities.api)
        assert set(device["features"]) == capabilities.features
    assert [device["api"] for device in devices if device["default"]] == [native.capabilities.api]
    assert devices[-1]["backend"] == "interpreter"


def test_the_text_marks_the_default_and_gives_the_flags(native):
    text = cli("devices").stdout
    assert text.startswith(f"{native.capabilities.adapter} (default)\n")
    assert "--backend interpreter --adapter 0" in text
