from tests.serving.shipped.every_preset import check, over_presets


@over_presets("pubmed")
def test_preset(entry, dataset, tmp_path):
    check(entry, dataset, tmp_path)
