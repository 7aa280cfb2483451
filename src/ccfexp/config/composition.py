"""From `key=value` settings to one plain config, through Hydra."""

import difflib
import hashlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from numbers import Real
from typing import Any

import hydra
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Glob, Quote, QuotedString
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from ccfexp.config.presets import CONF_DIR, options_of, register_presets
from ccfexp.errors import SettingError

_PLUGINS = {"joblib": "joblib", "ray": "ray", "slurm": "submitit", "slurm_local": "submitit"}
TAKE_CLASSES = ("model", "framework", "loss")
_TO_SEARCH = "Use search=optuna on the command line or in api.sweep, or compare."


def spelled(value: Any) -> str:
    """A Python value in Hydra's grammar."""
    if isinstance(value, list | tuple):
        return f"[{','.join(map(spelled, value))}]"
    if value is None or isinstance(value, Real):
        return "null" if value is None else str(value)
    return QuotedString(str(value), Quote.single).with_quotes()


def as_override(key: str, value: Any) -> str:
    return f"{key}={spelled(value)}"


def key_of(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def compose(name: str, overrides: Sequence[str], groups: Mapping[str, str]) -> dict[str, Any]:
    """The config that these command-line settings give."""
    with own_hydra():
        return plain_config(hydra.compose(name, for_hydra(overrides, groups, sweep=False)))


@contextmanager
def own_hydra() -> Iterator[Any]:
    """Hydra over conf/, even inside another Hydra app."""
    outer, outer_config = GlobalHydra.instance().hydra, HydraConfig.instance().cfg
    GlobalHydra.instance().clear()
    try:
        with hydra_errors(), hydra.initialize_config_dir(str(CONF_DIR), version_base="1.3"):
            yield GlobalHydra.instance().hydra
    finally:
        GlobalHydra.instance().hydra, HydraConfig.instance().cfg = outer, outer_config


def for_hydra(
    overrides: Sequence[str], groups: Mapping[str, str], sweep: bool, own_choices: bool = False
) -> list[str]:
    """`groups` maps each choice, such as `model`, to its folder under conf/. With `own_choices`, a
    user's config folder adds to them, and Hydra checks them.

    Hydra answers an unknown key with advice to add it by force. Here every key is added, so a
    typo reaches the validator, which names the nearest real key; and any Trainer argument or
    setting of a user's class works without a plus sign.
    """
    register_presets()
    keys = [key_of(override) for override in overrides]
    prepared = [
        f"{group}=custom"
        for group in groups
        if f"{group}._target_" in keys and group not in keys and groups[group] == group
    ]
    # A method's best strength depends on the kind of test, so the presets follow the split.
    splits = {o.partition("=")[2].strip("'") for o in overrides if key_of(o) == "dataset.split"}
    if splits - {"last"} and "experiment" in groups and "experiment" not in keys:
        prepared.append(f"experiment={'intervened' if splits == {'intervened'} else 'untuned'}")
    for key, override in zip(keys, overrides, strict=True):
        if override.startswith("~") or key.startswith("hydra") or "/" in key:
            prepared.append(override)
            continue
        value, parsed = _parse(key, override)
        if parsed.is_sweep_override() and not sweep:
            hint = "Add -m to sweep over the values, or put them in [brackets] for a list."
            raise SettingError(f"{override} has several values. {hint}")
        if key.split(".")[0] == "search" and value.strip("'") != "none" and not sweep:
            raise SettingError(f"{key} belongs to a search, and this is one run. {_TO_SEARCH}")
        if key not in groups:
            section = {"search": "hydra.sweeper.", "launcher": "hydra."}.get(key.split(".")[0], "")
            prepared.append(f"++{section}{key}={value}")
            continue
        options = options_of(groups[key])
        if isinstance(pattern := parsed.value(), Glob):  # Hydra's would take in `custom`
            value, parsed = _parse(key, f"{key}=choice({','.join(pattern.filter(options))})")
        typed = parsed.sweep_iterator() if parsed.is_choice_sweep() else [parsed.value()]
        texts = [getattr(choice, "text", None) or str(choice) for choice in typed]  # unquoted
        choices = [_choice(key, text, None if own_choices else options) for text in texts]
        value = f"choice({','.join(choices)})" if parsed.is_choice_sweep() else choices[0]
        prepared.append(f"{key if groups[key] == key else f'{groups[key]}@_global_'}={value}")
    return prepared


def plain_config(config: DictConfig) -> dict[str, Any]:
    return dict(OmegaConf.to_container(config, resolve=True, throw_on_missing=True))  # type: ignore[arg-type]


@contextmanager
def hydra_errors() -> Iterator[None]:
    """Turn Hydra's and OmegaConf's errors into short ones."""
    try:
        yield
    except MissingMandatoryValue as error:
        raise SettingError(f"{error.full_key} must be set.") from error
    except (HydraException, OmegaConfBaseException) as error:
        raise SettingError(str(error).strip().partition("\n")[0]) from error


def _parse(key: str, override: str) -> tuple[str, Any]:
    _, equals, value = override.partition("=")
    if key == "loss.name":
        raise SettingError(f"loss.name is only a label. Use loss={value}.")
    # A path with brackets or accents, say, is outside Hydra's grammar until it is quoted.
    quoted = [] if value.startswith(("[", "{")) else [as_override(key, value)]
    for spelling in [f"{key}={value}", *quoted] if equals else ():
        try:
            return spelling.partition("=")[2], OverridesParser.create().parse_override(spelling)
        except HydraException:
            continue
    raise SettingError(f"'{override}' is not of the form key=value. Try --help.")


def _choice(group: str, choice: str, options: list[str] | None) -> str:
    """The option's name in Hydra. A user's class, such as mine.py:Mine, becomes an option."""
    if group in TAKE_CLASSES and "." in choice:
        name = f"own_{hashlib.sha256(choice.encode()).hexdigest()[:10]}"
        ConfigStore.instance().store(name, {"_target_": choice}, group)
        return name
    plugin = _PLUGINS.get(choice) if group == "launcher" else None
    if plugin and not find_spec(f"hydra_plugins.hydra_{plugin}_launcher"):
        raise SettingError(f"This launcher needs an extra: pip install '.[{choice.split('_')[0]}]'")
    if options is not None and choice not in (*options, "custom"):
        near = difflib.get_close_matches(choice.lower(), options, n=1)
        hint = f" Did you mean {near[0]}?" if near else ""
        raise SettingError(f"Unknown {group} '{choice}'.{hint} Choices: {', '.join(options)}.")
    return choice
