"""Which keys count as the user's, when a folder accepts a command, and which keys are idle."""

from dataclasses import replace

import pytest

from artn_jax import ArtnError, Settings, files, load_settings, tuned
from artn_jax.config import PRESETS
from artn_jax.runs import run_folder
from artn_jax.runs.idle_keys import warnings_for
from artn_jax.runs.settings import baseline_of
from artn_jax.training.optimizer import Optimization

IMAGE, VECTOR = (28, 28, 1), (5000,)


def started(folder, settings):
    folder = files.resolve(folder)
    run_folder.record(folder, settings, "digest")
    return folder


def continued(folder, settings):
    with run_folder.claimed(folder, settings) as used:
        return used


def test_a_method_brings_its_objective_and_keeps_the_users_keys():
    assert Settings(method="artn").objective.source_path == "tower"
    dart = Settings(method="artn").with_keys({"objective.ramp": 3}).with_keys({"method": "dart"})
    assert (dart.objective.source_path, dart.objective.entropy) == ("shared", 0.6)
    assert dart.objective.ramp == 3


@pytest.mark.parametrize("baseline", [False, True])
def test_a_repeated_command_keeps_its_stored_defaults(baseline, tmp_path, monkeypatch):
    def command(**keys):
        settings = load_settings("usps_mnist", {"seed": 1} | keys)
        return baseline_of(settings) if baseline else settings

    first = command()
    folder = started(tmp_path, first)
    monkeypatch.setitem(tuned.DIGITS, "steps", 77)
    assert command() != first
    assert continued(folder, command(log_every=7)) == replace(first, log_every=7)
    with pytest.raises(ArtnError, match="steps was 4000, now 77"):
        continued(folder, command(steps=77))


@pytest.mark.parametrize(
    "then, now",
    [
        (("usps_mnist", {"steps": 5}), ("usps_mnist", {})),
        (("usps_mnist:dann", {}), ("usps_mnist", {})),
        (("usps_mnist:published", {}), ("usps_mnist", {})),
        (("usps_mnist", {}), ("usps_mnist:published", {})),
        (("usps_mnist", {}), ("mnist_usps", {})),
    ],
)
def test_another_command_is_still_refused(then, now, tmp_path):
    with pytest.raises(ArtnError, match="different config"):
        continued(started(tmp_path, load_settings(*then)), load_settings(*now))


@pytest.mark.parametrize("name", ["report.html", "analysis.json", "adapted_model", "to_label.csv"])
def test_a_users_file_is_never_overwritten(name, tmp_path):
    (tmp_path / name).write_text("mine")
    with pytest.raises(ArtnError, match=name):
        continued(files.resolve(tmp_path), Settings())


def test_a_cut_log_gets_one_line_with_its_path(tmp_path):
    (tmp_path / "metrics.jsonl").write_text('{"step": 1}\n{"ste')
    with pytest.raises(ArtnError, match="metrics.jsonl is cut off"):
        run_folder.read_metrics(files.resolve(tmp_path))


@pytest.mark.parametrize(
    "config, shape, key, value",
    [
        ("usps_mnist:dann", IMAGE, "objective.cosine", 0.5),
        ("usps_mnist:dann", IMAGE, "objective.temperature", 0.9),
        ("usps_mnist:adda", IMAGE, "objective.reversal", 0.1),
        ("usps_mnist:adda", IMAGE, "objective.ramp", 1),
        ("usps_mnist:dan", IMAGE, "model.discriminator", 9),
        ("usps_mnist:dann", IMAGE, "augment.noise", 0.3),
        ("usps_mnist:dann", IMAGE, "augment.colour", 0.3),
        ("usps_mnist:dann", IMAGE, "data.weighting", "counts"),
        ("amazon_reviews", VECTOR, "augment.blur", 0.3),
        ("amazon_reviews", VECTOR, "optimizer.residual_rate", 1),
        ("office31_frozen", (224, 224, 3), "augment.affine", 0.3),
        ("office31:dart", (224, 224, 3), "model.rounded", True),
    ],
)
def test_a_key_that_can_have_no_effect_gets_a_warning(config, shape, key, value):
    (warning,) = warnings_for(load_settings(config, {key: value}), shape)
    assert warning.startswith(f"{key}=") and "has no effect" in warning


def test_presets_and_keys_that_act_get_no_warning():
    for name in PRESETS:
        assert warnings_for(load_settings(name), VECTOR if "reviews" in name else IMAGE) == []
    keys = {"objective.cosine": 0.5, "objective.ramp": 1, "objective.entropy": 1}
    assert warnings_for(load_settings("svhn_mnist", keys), IMAGE) == []


def test_self_training_has_two_views_when_it_fine_tunes():
    assert warnings_for(load_settings("office31:joint_plus"), (224, 224, 3)) == []
    assert "there is none" in warnings_for(Settings(method="joint_plus"), IMAGE)[0]


@pytest.mark.parametrize(("preset", "steps"), [("office31", 2112), ("imageclef", 450)])
def test_the_full_recipes_have_the_papers_size_and_the_stable_settings(preset, steps):
    artn, dart = (load_settings(f"{preset}:{name}") for name in ("full_artn", "full"))
    assert (artn.method, artn.steps, artn.model.frozen_stages) == ("artn", steps, 0)
    assert (dart.method, dart.steps, dart.model.frozen_stages) == ("dart", 30_000, 8)
    assert not artn.data.cache_frozen and not dart.data.cache_frozen  # Crops stay random.
    assert dart.objective.ramp_entropy and dart.optimizer.residual_rate == 0.01
    printed = load_settings(f"{preset}:published_artn")
    assert printed.optimizer == Optimization("sgd", 0.01, 0.9, 0.0, "constant")
    assert (printed.model, printed.steps, printed.batch_size) == (artn.model, steps, 40)


@pytest.mark.parametrize("preset", ["mnist_usps", "usps_mnist"])
def test_the_deep_recipe_keeps_darts_terms_on_a_deeper_network(preset):
    usual, deep = load_settings(preset), load_settings(f"{preset}:deep")
    assert (deep.method, deep.model.backbone) == ("dart", "conv4")
    assert replace(deep.objective, reversal=1.0) == usual.objective
