import pytest

from causalbert.core.arguments import parse_arguments
from causalbert.core.errors import SettingsError
from causalbert.pretrain.settings import PretrainSettings


def parse(*arguments):
    return parse_arguments(PretrainSettings, [str(one) for one in arguments], program="test", summary="")


def test_flags_win_over_a_file_as_people_type_it(tmp_path):
    config = tmp_path / "run.yaml"
    config.write_bytes(
        "\ufeffcorpus: 2024\r\nlearning_rate: 1e-4\r\nbatch-size: 8\r\nfrom: web\r\nmlm-only: yes".encode()
    )
    settings = parse("--config", config, "--batch-size", 16, "--no-compile")
    assert (settings.corpus, settings.learning_rate, settings.parent) == (["2024"], 1e-4, "web")
    assert (settings.batch_size, settings.mlm_only, settings.compile) == (16, True, False)


def test_a_misspelt_setting_is_named(tmp_path):
    (tmp_path / "run.yaml").write_text("learning_rat: 1")
    with pytest.raises(SettingsError, match=r"'learning_rat'. Did you mean learning-rate"):
        parse("--config", tmp_path / "run.yaml")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "--corpus is required"),
        ("--corpus a --steps 0", "--steps cannot be '0'"),
        ("--corpus a --learning-rate nan", "--learning-rate cannot be 'nan'"),
        ("--corpus a --steps 1 --minutes 1", "Give one of them"),
        ("--corpus a --from b --size tiny", "conflicts with --from"),
        ("--corpus a b --weights 1", "1 values for 2 corpora"),
    ],
)
def test_bad_values_name_their_flag(arguments, message):
    with pytest.raises(SettingsError, match=message):
        parse(*arguments.split())


def test_only_what_affects_the_result_is_recorded():
    plain = parse("--corpus", "a").recorded()
    assert parse("--corpus", "a", "--accumulation", 4, "--save-every", 3, "--workspace", "x").recorded() == plain
    assert parse("--corpus", "a", "--seed", 1).recorded() != plain
