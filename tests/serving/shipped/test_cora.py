from tests.serving.shipped.every_preset import check, over_presets


@over_presets("cora")
def test_preset(entry, dataset, tmp_path):
    check(entry, dataset, tmp_path)
