import pytest

from canovix_assets.config.loading import find_config, load_configs
from canovix_assets.errors import ConfigError

SOURCE = "source: {path: a.csv}\n"


def loaded(folder, text):
    (folder / "towns.yaml").write_text(text)
    return find_config(folder, "towns")


def test_codes_stay_as_written(tmp_path):
    config = loaded(
        tmp_path, SOURCE + "columns: [{name: a, source: 2, required: yes, unit: ~, allowed: [NO, 0111, 1.10, 7, null]}]"
    )

    assert config.columns[0].allowed == ("NO", "0111", "1.10", "7", "null")
    assert config.columns[0].unit is None
    assert config.columns[0].source == (2,)
    assert config.columns[0].required


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (SOURCE + "colums: []", "unknown key 'colums'; the valid keys are format, columns"),
        (SOURCE + "columns: [{name: a, type: money}]", "columns[1].type: Input should be 'text', 'integer'"),
        (SOURCE + "columns: [{name: a}]\nkey: [b]", "key: 'b' is not a served column; the choices are a"),
        (SOURCE + "columns: [{name: a}, {name: a}]", "'a' is declared twice"),
        (SOURCE + "columns: [{name: a, pattern: '('}]", "columns[1].pattern: '(' is not a regular expression"),
        (SOURCE + "columns: [{name: a, type: integer, min: zero}]", "min: 'zero' is no integer"),
        (SOURCE + "columns: [{name: a, from: b, canonical: county}]", "must name a column declared above it"),
        (SOURCE + "anomalies: {malformed_row: flag}", "its choices are reject, set_aside"),
        (SOURCE + "format: {encoding: klingon}", "format.encoding: unknown encoding"),
        (SOURCE + "format: {encoding: base64}", "format.encoding: unknown encoding"),
        (SOURCE + "columns: [{name: a, type: decimal, max: 1e80}]", "max: '1e80' is no decimal"),
        (SOURCE + "columns: [{name: a, type: integer, min: 5, max: 1}]", "min, 5, is above max, 1"),
        (SOURCE + "id: other", "must be the file's name"),
        (SOURCE + SOURCE, "the key 'source' is repeated"),
        ("source: {path: a.csv, url: 'https://example.org/a.csv'}", "one of path, url, page, package, family or sql"),
        ("source: [", "cannot be read as YAML"),
        ("", "a config is a mapping"),
    ],
)
def test_an_error_names_the_file_the_key_and_the_choices(tmp_path, text, said):
    with pytest.raises(ConfigError) as raised:
        loaded(tmp_path, text)

    assert "towns.yaml" in str(raised.value)
    assert said in str(raised.value)


def test_a_broken_config_leaves_the_others(tmp_path):
    (tmp_path / "more").mkdir()
    for name, text in {"good": SOURCE, "more/bad": "?", "_draft": "?", "twice": SOURCE, "more/twice": SOURCE}.items():
        (tmp_path / f"{name}.yaml").write_text(text)

    configs = load_configs(tmp_path)

    assert list(configs.datasets) == ["good"]
    assert sorted(configs.broken) == ["bad", "twice"]
