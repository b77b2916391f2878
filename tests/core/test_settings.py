import random
from pathlib import Path

import pytest
import yaml

from causalbert.core.arguments import parse_arguments
from causalbert.core.errors import SettingsError
from causalbert.core.yaml_files import as_yaml, parse_yaml
from causalbert.finetune.settings import FinetuneSettings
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


def test_a_value_in_a_file_means_what_it_does_after_a_flag(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "run.yaml").write_text(
        "Corpus: [no, on, 007, 1.10, 2025-31-01]\n--steps: 1.5e4\nSEED: 010\nworkspace: ~/w\nname: ~\ncompile: off"
    )
    settings = parse("--config=~/run.yaml")
    assert settings.corpus == ["no", "on", "007", "1.10", "2025-31-01"]
    assert (settings.steps, settings.seed, settings.name, settings.compile) == (15_000, 10, None, False)
    assert settings.workspace == Path(tmp_path, "w")


def aliases(first, each):
    levels = (f"k{at + 1}: &k{at + 1} {each.replace('...', ', '.join([f'*k{at}'] * 9))}" for at in range(12))
    return "\n".join([f"k0: &k0 {first}", *levels]).encode()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"corpus: a\nlearning_rat: 1", "run.yaml, line 2: .*'learning_rat'. Did you mean learning-rate"),
        (b"corpus: a\n\nsteps: 1.55e1", "run.yaml, line 3: --steps cannot be '1.55e1'"),
        (b"corpus: a\nsteps: true", "line 2: --steps cannot be 'true'"),
        (b"corpus: a\nseed:", "line 2: --seed cannot be empty"),
        (b"batch-size: 1\nBatch_Size: 2", "line 2: `Batch_Size` is given for the second time"),
        (b"corpus:\n\t- a", "line 2: YAML takes no tab here"),
        (b"steps: 1\ncorpus: *.gz", "line 2: .*single quotes"),
        (b"steps: 1\ncorpus: {{ corpus }}", "line 2: A name is needed"),
        (b"corpus:a", "a space after the colon"),
        ("corpus: café".encode("cp1252"), "Save it as UTF-8"),
        (b"corpus: &a [*a]", "20 levels"),
        (b"[" * 600, "20 levels"),
        (aliases("[a]", "[...]"), "expands to over 200,000 characters"),
        (aliases("{a: b}", "{<<: [...]}"), "expands to over 200,000 characters"),
        (b"a: &a " + b"x" * 5000 + b"\nb: [" + b"*a, " * 50 + b"]", "expands to over 200,000 characters"),
        (b"#" * 100_001, "over 100,000 bytes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_in_a_file_is_named_with_its_line(tmp_path, content, message):
    (tmp_path / "run.yaml").write_bytes(content)
    with pytest.raises(SettingsError, match=message):
        parse("--config", tmp_path / "run.yaml")


def test_yaml_is_read_as_pyyaml_reads_it_and_written_back_the_same():
    rng = random.Random(0)

    def made(depth):
        if not depth:
            return rng.choice([None, "null", "~", "no", "1e4", "007", "", "a: b", "*.gz", "雨", " #", "a\nb"])
        parts = [made(rng.randrange(depth)) for _ in range(rng.randrange(4))]
        return parts if rng.random() < 0.5 else {f"key{at}": one for at, one in enumerate(parts)}

    for values in (made(4) for _ in range(50)):
        read = parse_yaml(yaml.safe_dump(values, default_flow_style=rng.random() < 0.5))
        assert read == values == parse_yaml(as_yaml(read))
    merges = "a: &a {x: p, y: q}\nb: &b {y: r, z: s}\nc: {x: t, <<: [*b, *a]}"
    assert parse_yaml(merges) == yaml.safe_load(merges)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "--corpus is required"),
        ("--corpus a --batch_size=8", "Did you mean --batch-size"),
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


def test_a_list_that_is_left_blank_is_empty(tmp_path):
    (tmp_path / "run.yaml").write_text("corpus: a\ntracker:\n")
    assert parse("--config", tmp_path / "run.yaml").tracker == []


def test_help_lists_a_commands_own_flags_before_inherited_ones(capsys):
    with pytest.raises(SystemExit):
        parse("--help")
    shown = capsys.readouterr().out
    assert shown.index("--corpus") < shown.index("--seed") < shown.index("--workspace")


def test_only_flags_that_exist_are_suggested():
    for flag, hint in {"--name": "", "--epoch": " Did you mean --epochs?"}.items():
        with pytest.raises(SettingsError) as refusal:
            parse_arguments(FinetuneSettings, ["it", flag], program="test", summary="")
        assert str(refusal.value).splitlines()[0] == f"There is no place for '{flag}' in this command.{hint}"
