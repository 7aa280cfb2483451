"""Command-line settings, prepared for Hydra so that this package judges every key itself."""

import difflib
from collections.abc import Sequence
from numbers import Real
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Glob, Quote, QuotedString
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf

from ccfexp.errors import SettingError
from ccfexp.runner.components import PACKAGE_DIR

# A wheel carries conf/ inside the package; a checkout keeps it at the top.
CONF_DIR = next(
    path for path in (PACKAGE_DIR / "conf", PACKAGE_DIR.parents[1] / "conf") if path.is_dir()
)
_PLACEHOLDERS = {"dataset": {"custom"}, "model": {"custom"}, "framework": {"custom", "best"}}


def quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def as_override(key: str, value: Any, is_choice: bool = False) -> str:
    """A Python value in Hydra's grammar."""

    def spelled(value: Any) -> str:
        if isinstance(value, list | tuple):
            return f"[{','.join(map(spelled, value))}]"
        if value is None:
            return "null"
        return str(value) if isinstance(value, Real) or is_choice else quoted(str(value))

    return f"{key}={spelled(value)}"


def options_of(group: str) -> list[str]:
    """The ready-made choices in a folder of conf/."""
    names = {path.stem for path in (CONF_DIR / group).glob("*.yaml")}
    return sorted(names - _PLACEHOLDERS.get(group, set()))


def prepare_overrides(
    overrides: Sequence[str], groups: dict[str, str], own_choices: bool = False
) -> list[str]:
    """`groups` maps each choice, such as `model`, to its folder under conf/. With `own_choices`, a
    user's config folder adds to them, and Hydra checks them.

    Hydra answers an unknown key with advice to add it by force. Here every key is added, so a
    typo reaches the validator, which names the nearest real key; and any Trainer argument or
    setting of a user's class works without a plus sign.
    """
    parser = OverridesParser.create()
    keys = [override.partition("=")[0].lstrip("+") for override in overrides]
    prepared = [
        f"{group}=custom"
        for group in ("dataset", "model", "framework")
        if f"{group}._target_" in keys and group not in keys and groups.get(group) == group
    ]
    for key, override in zip(keys, overrides, strict=True):
        value = override.partition("=")[2]
        if override.startswith("~") or key.startswith("hydra") or "/" in key:
            prepared.append(override)
            continue
        if key.startswith(("search.", "launcher.")):  # short for Hydra's own sections
            section = "hydra.sweeper" if key.startswith("search.") else "hydra"
            prepared.append(f"++{section}.{key}={value}")
            continue
        if "=" not in override:
            raise SettingError(f"'{override}' is not of the form key=value. Try --help.")
        try:
            parsed = parser.parse_override(f"{key}={value}")
        except HydraException:
            if value.startswith(("[", "{")) or not key.replace(".", "_").isidentifier():
                raise SettingError(f"Cannot read '{override}'. Try --help.") from None
            value = quoted(value)  # a path with brackets or accents, say
            parsed = parser.parse_override(f"{key}={value}")
        if key in groups:
            if isinstance(pattern := parsed.value(), Glob):  # Hydra's would take in `custom`
                value = f"choice({','.join(pattern.filter(options_of(groups[key])))})"
                parsed = parser.parse_override(f"{key}={value}")
            choices = parsed.sweep_string_iterator() if parsed.is_choice_sweep() else [value]
            for choice in () if own_choices else choices:
                _check_choice(key, choice.strip("'\""), options_of(groups[key]))
            target = key if groups[key] == key else f"{groups[key]}@_global_"
            prepared.append(f"{target}={value}")
        else:
            prepared.append(f"++{key}={value}")
    return prepared


def task_config(config: DictConfig) -> DictConfig:
    """Without Hydra's own section."""
    return OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])


def plain_config(config: DictConfig) -> dict[str, Any]:
    resolved = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    return dict(resolved)  # type: ignore[arg-type]


def _check_choice(group: str, choice: str, options: list[str]) -> None:
    if choice in (*options, "custom"):
        return
    near = difflib.get_close_matches(choice.lower(), options, n=1)
    hint = f" Did you mean {near[0]}?" if near else ""
    raise SettingError(f"Unknown {group} '{choice}'.{hint} Choices: {', '.join(options)}.")
