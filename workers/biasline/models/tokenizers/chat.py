"""A chat template, reduced to the text that it puts around one question."""

from collections.abc import Mapping
from typing import Any

from biasline.models.libraries import require_libraries

_QUESTION = "BIASLINE-QUESTION"
_FRAME_LIMIT = 20_000
# Today's date would give each day's checkpoints another signature.
_FIXED_DATE = "{% macro strftime_now(format) %}1 January 2025{% endmacro %}"


def chat_frame(settings: Mapping[str, Any]) -> tuple[str, str] | None:
    """What stands before a user's message, and between that and the model's reply.

    `settings` are those of tokenizer_config.json. The template runs once, in transformers' sandbox,
    and only its output is kept. One that cannot be run counts as none.
    """
    if not (template := settings.get("chat_template")):
        return None
    require_libraries("transformers")
    from transformers.utils.chat_template_utils import render_jinja_template

    special: dict[str, Any] = {
        name: token.get("content") if isinstance(token, dict) else token
        for name, token in settings.items()
        if name.endswith("_token") and isinstance(token, str | dict)
    }
    try:
        if isinstance(template, list):
            template = {each["name"]: each["template"] for each in template}["default"]
        rendered = render_jinja_template(
            [[{"role": "user", "content": _QUESTION}]],
            chat_template=_FIXED_DATE + template,
            add_generation_prompt=True,
            **special,
        )[0][0]
        before, after = rendered.replace("\0", "").split(_QUESTION)
    except Exception:  # a template can raise anything
        return None
    return (before, after) if len(rendered) <= _FRAME_LIMIT else None
